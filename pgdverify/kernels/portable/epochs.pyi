from pgdverify.arguments import Floats
from pgdverify.kernels.network import Network
from pgdverify.kernels.portable.intervals import Boxes

def directions(
    network: Network, stop: Floats, lam: float, starts: Boxes, step_sizes: Boxes, results: Boxes
) -> None: ...
def slopes(
    network: Network,
    stop: Floats,
    lam: float,
    starts: Boxes,
    step_sizes: Boxes,
    tangents: Boxes,
    results: Boxes,
) -> None: ...
