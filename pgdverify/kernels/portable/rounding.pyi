from pgdverify.arguments import Floats
from pgdverify.kernels.network import Network

def errors(
    network: Network, states: Floats, lam: float, results: Floats, packed: bool, stop: Floats
) -> None: ...
