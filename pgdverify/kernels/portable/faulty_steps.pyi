from pgdverify.arguments import Floats
from pgdverify.kernels.network import Network

def batch_steps(
    rule: object, terms: Floats, weights: Floats, gradients: Floats, step_sizes: Floats, velocity: Floats
) -> None: ...
def epochs(
    network: Network,
    rule: object,
    terms: Floats,
    weights: Floats,
    step_sizes: Floats,
    velocity: Floats,
    noise: float,
    seed: int,
    stop: Floats,
) -> None: ...
def data_gradients(network: Network, rule: object, states: Floats, results: Floats, stop: Floats) -> None: ...
