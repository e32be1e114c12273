"""The curves of Figures 4.1 and 4.2."""

from pgdverify.papers.curves import COMPARED, LAMBDA, curves
from pgdverify.papers.results import Figure, Panel
from pgdverify.papers.shao_wu_liu.table import OnlineStudy


def online_figures(study: OnlineStudy) -> tuple[Figure, Figure]:
    runs = {
        (lam, stated): study.stated[lam] if stated else study.matching[lam][0]
        for lam in COMPARED
        for stated in (True, False)
    }
    shown = {key: run for key, run in runs.items() if key[0] == LAMBDA}
    error_label = "total error E of (2.2)"
    all_errors, errors = (curves({key: run.error for key, run in some.items()}) for some in (runs, shown))
    gradients = curves({key: run.gradient_norm for key, run in shown.items()})
    norms = curves({key: run.weight_norm for key, run in runs.items()})
    return (
        Figure(
            "Figure 4.1",
            "online",
            "The error and its gradient on 3-bit parity",
            (Panel("epochs", error_label, errors), Panel("epochs", "‖∇E‖", gradients, log_y=True)),
        ),
        Figure(
            "Figure 4.2",
            "online",
            "What λ does to the error and the weights on 3-bit parity",
            (Panel("epochs", error_label, all_errors), Panel("epochs", "‖W‖", norms)),
        ),
    )
