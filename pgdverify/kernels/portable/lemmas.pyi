from pgdverify.arguments import Floats
from pgdverify.kernels.network import Network

LANES: int

def epoch_terms(
    network: Network,
    starts: Floats,
    step_sizes: Floats,
    lam: float,
    radius: float,
    stride: int,
    results: Floats,
    stop: Floats,
) -> None: ...
def sequence_terms(
    network: Network,
    starts: Floats,
    moves: Floats,
    steepest: float,
    sharpest: float,
    results: Floats,
    stop: Floats,
) -> None: ...
