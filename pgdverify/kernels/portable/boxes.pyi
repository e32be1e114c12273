from pgdverify.arguments import Floats
from pgdverify.kernels.network import Network
from pgdverify.kernels.portable.intervals import Boxes

def exclude_stationary(
    network: Network, stop: Floats, lam: float, level: float, known: Boxes, boxes: Boxes, halves: Boxes
) -> tuple[int, int]: ...
def confirm_stable(
    network: Network,
    stop: Floats,
    lam: float,
    level: float,
    eta: float,
    region: Boxes,
    boxes: Boxes,
    halves: Boxes,
) -> tuple[int, int]: ...
def follow_starts(
    network: Network,
    stop: Floats,
    lam: float,
    level: float,
    eta: float,
    region: Boxes,
    steps: int,
    widest: float,
    boxes: Boxes,
    halves: Boxes,
) -> tuple[int, int]: ...
