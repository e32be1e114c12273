from typing import Protocol

from pgdverify.arguments import Floats
from pgdverify.kernels.network import Network

class Boxes(Protocol):
    @property
    def lower(self) -> Floats: ...
    @property
    def upper(self) -> Floats: ...
    def __len__(self) -> int: ...

def activations(kind: int, slope: float, arguments: Boxes, ranges: Boxes) -> None: ...
def evaluate(
    network: Network,
    stop: Floats,
    lam: float,
    boxes: Boxes,
    errors: Boxes,
    gradients: Boxes | None,
) -> None: ...
def hessian_products(
    network: Network,
    stop: Floats,
    lam: float,
    boxes: Boxes,
    directions: Boxes,
    products: Boxes,
) -> None: ...
def hessian_factors(network: Network, stop: Floats, boxes: Boxes, factors: Boxes, cross: Boxes) -> None: ...
def hessian_sums(
    network: Network,
    stop: Floats,
    boxes: Boxes,
    reach: float,
    strays: Floats,
    matrices: Floats,
    error_sums: Floats,
    cross: Boxes,
) -> None: ...
def epoch_moves(
    network: Network, stop: Floats, lam: float, starts: Boxes, step_sizes: Boxes, moves: Boxes, squares: Boxes
) -> None: ...
def advance_ellipsoid(
    shape: Floats,
    taken: float,
    distance: float,
    limit: float,
    eta: float,
    hessians: Floats,
    spreads: Floats,
    defects: Floats,
    distances: Floats,
) -> int: ...
