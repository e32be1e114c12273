import numpy as np
from numpy.typing import NDArray

from pgdverify.arguments import Floats
from pgdverify.kernels.network import Network

LANES: int
FIELD_NAMES: list[str]

def draw(seeds: NDArray[np.int64], values: Floats) -> None: ...
def summarise_runs(
    network: Network,
    weights: Floats,
    settings: Floats,
    steps: int,
    online: bool,
    results: Floats,
    stop: Floats,
) -> None: ...
