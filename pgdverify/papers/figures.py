"""The curves of the papers' four result figures. reports/paper_figures.py draws them."""

import numpy as np

from pgdverify.arguments import Floats
from pgdverify.papers.online_table import OnlineStudy
from pgdverify.papers.recurrent_table import RecurrentStudy
from pgdverify.papers.results import Curve, Figure, Panel

MOST_POINTS = 400
# Neither paper says which λ its figures show.
LAMBDA = 0.01
ETA, SLOPE = 0.5, 0.8
COMPARED = (0.0, 0.001, LAMBDA)


def figures(recurrent: RecurrentStudy, online: OnlineStudy) -> tuple[Figure, ...]:
    return (*_recurrent_figures(recurrent), *_online_figures(online))


def _recurrent_figures(study: RecurrentStudy) -> tuple[Figure, Figure]:
    runs = {
        (lam, stated): (study.stated if stated else study.matching)[ETA, SLOPE, lam]
        for lam in COMPARED
        for stated in (True, False)
    }
    shown = {key: run for key, run in runs.items() if key[0] == LAMBDA}
    errors = _curves({key: run.error for key, run in shown.items()})
    gradients = _curves({key: run.gradient_norm for key, run in shown.items()})
    norms = _curves({key: run.weight_norm for key, run in runs.items()})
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


def _online_figures(study: OnlineStudy) -> tuple[Figure, Figure]:
    runs = {
        (lam, stated): study.stated[lam] if stated else study.matching[lam][0]
        for lam in COMPARED
        for stated in (True, False)
    }
    shown = {key: run for key, run in runs.items() if key[0] == LAMBDA}
    error_label = "total error E of (2.2)"
    all_errors, errors = (_curves({key: run.error for key, run in some.items()}) for some in (runs, shown))
    gradients = _curves({key: run.gradient_norm for key, run in shown.items()})
    norms = _curves({key: run.weight_norm for key, run in runs.items()})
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


def _curves(histories: dict[tuple[float, bool], Floats]) -> tuple[Curve, ...]:
    curves = []
    for (lam, stated), values in histories.items():
        # Every early entry, where the curves bend, and fewer later.
        entries = np.unique(np.rint(np.linspace(0, 1, MOST_POINTS) ** 2 * (len(values) - 1)).astype(int))
        curves.append(Curve(f"λ = {lam:g}", stated, tuple(entries.tolist()), tuple(values[entries].tolist())))
    return tuple(curves)
