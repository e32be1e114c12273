"""Plots and formulas as SVG that a page carries within itself. Their letters are outlines, so no font is needed."""

import base64
import io
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache

from matplotlib import mathtext, style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties

from pgdverify.reports.drawing import MATPLOTLIB, Sheet

FORMULA_FONT = FontProperties(size=14, math_fontfamily="stix")
_SUM = re.compile(r"\\sum([_^](\{[^{}]*\}|\w))+")


def plot_address(draw: Callable[[Axes], object]) -> str:
    with _own_style():
        figure = Sheet()
        draw(figure.add_subplot())
        return _address(figure)


@cache
def formula_address(formula: str) -> str | None:
    """None if mathtext cannot set it, as may be the case with a Finding of the user's own."""
    # mathtext sets fractions small, raises a prime twice, and leaves no room after a sum.
    formula = formula.replace(r"\frac", r"\dfrac").replace("''", r"\mathrm{″}").replace("'", r"\mathrm{′}")
    formula = _SUM.sub(r"\g<0>\\,", formula)
    with _own_style():
        try:
            width, height, depth, *_ = mathtext.MathTextParser("path").parse(f"${formula}$", 72, FORMULA_FONT)
        except ValueError:
            return None
        # A point of margin, since italic letters overhang their boxes.
        figure = Figure(figsize=((width + 3) / 72, (height + 2) / 72))
        figure.text(1 / (width + 3), (depth + 1) / (height + 2), f"${formula}$", fontproperties=FORMULA_FONT)
        return _address(figure)


@contextmanager
def _own_style() -> Iterator[None]:
    """A page looks the same whatever the user's settings, and the same result gives the same bytes."""
    with MATPLOTLIB, style.context(["default", {"svg.hashsalt": "pgdverify"}]):
        yield


def _address(figure: Figure) -> str:
    image = io.BytesIO()
    figure.savefig(image, format="svg", dpi=200, facecolor="none", metadata={"Date": None, "Creator": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(image.getvalue()).decode()}"
