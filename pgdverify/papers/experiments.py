"""Each paper's experiment, at settings that meet its hypotheses."""

from typing import NamedTuple

from pgdverify.papers.authors import Paper


class Experiment(NamedTuple):
    paper: Paper
    options: str
    """As `pgdverify check` takes them."""
    note: str


EXPERIMENTS = (
    Experiment(
        "online",
        "--data parity --no-bias --eta 0.8 --beta 1 --lambda 0.001 --steps 200",
        "The paper does not give its β; β = 1 meets (A3).",
    ),
    Experiment(
        "recurrent",
        "--data or --slope 0.8 --eta 0.5 --lambda 0.01 --steps 5000",
        "The bias is inferred from the paper's Table 1.",
    ),
)
