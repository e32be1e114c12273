"""The curves of Figures 2 and 3."""

from pgdverify.papers.curves import COMPARED, LAMBDA, curves
from pgdverify.papers.ding_wang.table import RecurrentStudy
from pgdverify.papers.results import Figure, Panel

ETA, SLOPE = 0.5, 0.8


def recurrent_figures(study: RecurrentStudy) -> tuple[Figure, Figure]:
    runs = {
        (lam, stated): (study.stated if stated else study.matching)[ETA, SLOPE, lam]
        for lam in COMPARED
        for stated in (True, False)
    }
    shown = {key: run for key, run in runs.items() if key[0] == LAMBDA}
    errors = curves({key: run.error for key, run in shown.items()})
    gradients = curves({key: run.gradient_norm for key, run in shown.items()})
    norms = curves({key: run.weight_norm for key, run in runs.items()})
    settings = f"on OR, η = {ETA}, slope {SLOPE}"
    return (
        Figure(
            "Figure 2",
            "recurrent",
            f"The error and its true gradient {settings}",
            (
                Panel("steps", "total error E", errors, log_x=True),
                Panel("steps", "‖∇E‖", gradients, log_y=True),
            ),
        ),
        Figure("Figure 3", "recurrent", f"The weights {settings}", (Panel("steps", "‖w‖", norms),)),
    )
