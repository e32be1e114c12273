from pgdverify.arguments import Floats
from pgdverify.kernels.jobs import Job
from pgdverify.kernels.network import Network

LANES: int

def train_packed(network: Network, job: Job, stop: Floats) -> None: ...
def train_each(network: Network, task: Job, stop: Floats) -> None: ...
