"""What every plot shares: colours, scales that survive any run, and labels that keep a user's text as text."""

import io
import math
from collections.abc import Callable, Iterable, Sequence
from functools import cache, wraps
from typing import Any

import numpy as np
from matplotlib import font_manager
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter
from matplotlib.transforms import ScaledTranslation

from pgdverify.arguments import Floats
from pgdverify.errors import InputError
from pgdverify.reports.text import escaped, number, printable

# Okabe and Ito's, which stay distinct for colour-blind readers. Lines and marks differ in shape as well.
BLUE, VERMILION, GREEN, ORANGE, PURPLE, GREY = (
    "#0072B2",
    "#D55E00",
    "#009E73",
    "#E69F00",
    "#CC79A7",
    "#444444",
)
PANEL = (4.8, 3.5)

# matplotlib's ticks and margins overflow on axes that reach much further.
HIGHEST, LOWEST = 1e150, 1e-150
# A level so many times the values would flatten them, so the legend gives its value instead.
FAR = 1e6
# Values that reach so many times their median get a logarithmic axis.
WIDE = 15.0
# A logarithmic axis within these ends is labelled 0.01 and 1,000, and a longer one with powers of 10.
PLAIN_TICKS = (2e-4, 5e4)

# matplotlib has one set of settings and one parser of formulas for all threads, and holds this lock while it draws
# any figure. With a lock of our own, the parser would still be shared with the user's figures.
MATPLOTLIB = Figure._render_lock  # type: ignore[attr-defined]


def in_turn[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """For what reads matplotlib's settings, which are not the user's while a page's image is made."""

    @wraps(function)
    def locked(*arguments: P.args, **options: P.kwargs) -> R:
        with MATPLOTLIB:
            return function(*arguments, **options)

    return locked


class Sheet(Figure):
    """A figure that pyplot does not know of, and that a notebook shows all the same."""

    def __init__(self, size: tuple[float, float] = PANEL) -> None:
        super().__init__(figsize=size, layout="constrained")

    savefig = in_turn(Figure.savefig)

    def _repr_png_(self) -> bytes:
        image = io.BytesIO()
        self.savefig(image, format="png")
        return image.getvalue()


def axes_for(ax: Axes | None, title: str | None) -> Axes:
    if ax is not None and not isinstance(ax, Axes):
        raise InputError(f"ax is a {type(ax).__name__}; give one matplotlib Axes, or leave it out")
    axes = Sheet().add_subplot() if ax is None else ax
    axes.spines[["top", "right"]].set_visible(False)
    if title is not None:
        text, style = literal(title)
        axes.set_title(text, **style)
    return axes


def literal(text: str) -> tuple[str, dict[str, Any]]:
    """`text`, and the properties that draw it as it is. A character that no installed font has is spelled out."""
    text = printable(text)
    default = font_manager.FontProperties()
    usual = font_manager.get_font(font_manager.findfont(default))
    others = {c: _family_with(c) for c in dict.fromkeys(text) if not usual.get_char_index(ord(c))}
    shown = "".join(escaped(c) if others.get(c, "") is None else c for c in text)
    families = [*default.get_family(), *dict.fromkeys(filter(None, others.values()))]
    return shown, {"parse_math": False, "usetex": False, "fontfamily": families}


@cache
def _family_with(character: str) -> str | None:
    for font in font_manager.fontManager.ttflist:
        # The Last Resort font has a box for everything.
        upright = font.style == "normal" and font.weight == 400 and not font.name.startswith("Last Resort")
        if upright and font_manager.get_font(font.fname).get_char_index(ord(character)):
            return font.name
    return None


def fit_scale(
    axes: Axes, values: Floats, levels: Iterable[float] = (), *, logarithmic: bool = False, peak: bool = False
) -> None:
    """Set the y axis to show `values`, and those of `levels` that are near enough. Call it before drawing.

    With `peak`, only the largest values need to be told apart; otherwise the first and the usual ones too.
    """
    values = np.clip(values[np.isfinite(values)], -HIGHEST, HIGHEST)
    values = np.where(np.abs(values) < LOWEST, 0.0, values)
    sizes = np.abs(values[values != 0])
    reach = sizes.max() if sizes.size else 1.0
    detail = reach if peak or not sizes.size else min(np.median(sizes), sizes[0])
    shown = np.append(values, [x for x in levels if x == 0 or LOWEST < abs(x) <= min(FAR * reach, HIGHEST)])
    low, high = (shown.min(), shown.max()) if shown.size else (0.0, 1.0)
    span = max(-low, high) / detail
    if sizes.size and (((logarithmic or span > FAR**2) and low >= 0) or (span > WIDE and low > 0)):
        axes.set_yscale("log")
        # More than a decade, so that there are several ticks.
        low = min(shown[shown > 0].min(), high / 12)
    elif span > WIDE:
        low, high = min(low, 0.0), max(high, 0.0)
        decades = min(math.log10(span), 100)
        linear = 10.0 ** math.floor(math.log10(max(-low, high)) - decades)
        axes.set_yscale("symlog", linthresh=linear, linscale=max(1, decades / 5))
        axes.locator_params("y", numticks=7)
    else:
        low, high = (min(low, 0.0), max(high, 0.0)) if low or high else (0.0, 1.0)
    transform = axes.yaxis.get_transform()
    ends = transform.transform(np.array([low, high]))
    margins = np.ptp(ends) * np.array([-0.05 if low else -0.02, 0.06])
    axes.set_ylim(*transform.inverted().transform(ends + margins))
    if axes.get_yscale() == "log":
        plain_ticks(axes.yaxis)
    axes.grid(alpha=0.25)


def logarithmic_steps(axes: Axes, left: float, right: float) -> None:
    # Linear up to 1, so that the start is shown.
    axes.set_xscale("symlog", linthresh=1, linscale=0.3)
    axes.set_xlim(left, right)
    plain_ticks(axes.xaxis)


def plain_ticks(axis: Axis) -> None:
    """For a logarithmic axis whose ends are set, where matplotlib would write 2 as 2 × 10⁰."""
    low, high = axis.get_view_interval()
    if high <= PLAIN_TICKS[1] and not 0 < low < PLAIN_TICKS[0]:
        axis.set_major_formatter("{x:,g}")
        axis.set_minor_formatter(NullFormatter())
        if high < 100 * low:
            axis.set_major_locator(LogLocator(subs=(1, 2, 5)))


def drawable(values: Floats) -> Floats:
    """Beyond any axis, and no further, so that a curve still leaves the plot in the right direction."""
    return np.clip(values, -1e50 * HIGHEST, 1e50 * HIGHEST)


def draw_level(
    axes: Axes, value: float, name: str, rounded: Callable[[float, int], str], **style: Any
) -> None:
    """A horizontal line, whose legend entry has its value, `rounded` to the safe side, even off the scale."""
    low, high = axes.get_ylim()
    label = f"{name} {mathematical(float(rounded(value, 4)))}"
    if low <= value <= high:
        axes.axhline(value, label=label, **style)
    else:
        remark(axes, f"{label}, off the scale")


def remark(axes: Axes, text: str) -> None:
    """A legend entry with no line."""
    axes.plot([], [], linestyle="none", label=text)


def mathematical(value: float, digits: int = 4) -> str:
    mantissa, _, exponent = number(value, digits).replace("∞", r"\infty").partition("e")
    return rf"${mantissa}\times10^{{{int(exponent)}}}$" if exponent else f"${mantissa}$"


def add_legend(axes: Axes, handles: Sequence[Artist] = ()) -> Axes:
    """Under the axes, where it cannot cover a violation."""
    if handles := handles or axes.get_legend_handles_labels()[0]:
        short = all(len(str(handle.get_label())) <= 12 for handle in handles)
        below = axes.transAxes + ScaledTranslation(0, -0.48, axes.figure.dpi_scale_trans)
        axes.legend(
            handles=handles,
            loc="upper center",
            bbox_to_anchor=(0.5, 0),
            bbox_transform=below,
            ncols=3 if len(handles) == 3 and short else 2,
            frameon=False,
            fontsize="small",
            columnspacing=1.2,
            borderaxespad=0,
        )
    return axes
