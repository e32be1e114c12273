"""The papers' figures, drawn with matplotlib. Nothing here touches pyplot or its settings."""

import io
import os
from pathlib import Path
from typing import Literal

from matplotlib.axes import Axes
from matplotlib.figure import Figure as Canvas
from matplotlib.lines import Line2D

from pgdverify.files import make_folder, write_atomically
from pgdverify.papers.authors import AUTHORS
from pgdverify.papers.results import Figure, Panel, Reproduction
from pgdverify.reports.drawing import BLUE, GREEN, VERMILION, add_legend, logarithmic_steps, plain_ticks

# The largest λ takes the first.
COLOURS = (BLUE, VERMILION, GREEN)
LINES: dict[bool, tuple[Literal["-", "--"], str]] = {
    True: ("-", "as stated"),
    False: ("--", "the table's conventions (inferred)"),
}


def draw_panel(axes: Axes, panel: Panel, legend: bool = True) -> Axes:
    colours = _colours(panel)
    for curve in panel.curves:
        axes.plot(curve.x, curve.y, color=colours[curve.label], linestyle=LINES[curve.stated][0])
    axes.set(xlabel=panel.x_label, ylabel=panel.y_label, xlim=(0, max(c.x[-1] for c in panel.curves)))
    if panel.log_x:
        logarithmic_steps(axes, *axes.get_xlim())
    if panel.log_y:
        axes.set_yscale("log")
        plain_ticks(axes.yaxis)
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
    if legend:
        add_legend(axes, _key(panel))
    return axes


def draw_figure(figure: Figure) -> Canvas:
    canvas = Canvas(figsize=(9, 4), layout="constrained")
    for axes, panel in zip(
        canvas.subplots(1, len(figure.panels), squeeze=False)[0], figure.panels, strict=True
    ):
        draw_panel(axes, panel, legend=False)
    canvas.suptitle(f"After {AUTHORS[figure.paper]}, {figure.name}\n{figure.caption}", fontsize="medium")
    key = _key(figure.panels[0])
    canvas.legend(handles=key, loc="outside lower center", ncols=len(key), frameon=False)
    return canvas


def save_figures(reproduction: Reproduction, folder: str | os.PathLike[str]) -> list[Path]:
    """One PNG a figure. The folder is made if it is missing."""
    make_folder(folder)
    paths = []
    for figure in reproduction.figures:
        image = io.BytesIO()
        draw_figure(figure).savefig(image, format="png", dpi=150)
        name = figure.name.lower().replace(" ", "-").replace(".", "-")
        paths.append(Path(folder, f"{figure.paper}-{name}.png"))
        write_atomically(paths[-1], image.getvalue())
    return paths


def _colours(panel: Panel) -> dict[str, str]:
    return dict(zip(dict.fromkeys(curve.label for curve in reversed(panel.curves)), COLOURS, strict=False))


def _key(panel: Panel) -> list[Line2D]:
    colours = [
        Line2D([], [], color=colour, linewidth=5, label=label) for label, colour in _colours(panel).items()
    ]
    lines = [Line2D([], [], color="0.3", linestyle=style, label=label) for style, label in LINES.values()]
    return colours[::-1] + lines
