"""What `reproduce` returns: plain data, which any kind of report can render."""

from dataclasses import dataclass

from pgdverify.display import Displayed
from pgdverify.papers.authors import Paper


@dataclass(frozen=True)
class Cell:
    printed: float
    decimals: int
    """How many the paper prints."""
    stated: float
    """From the algorithm as the paper states it."""
    matching: float
    """From the conventions that match the table, which are inferred from its numbers."""
    lowest: float
    highest: float
    """The range of `matching` over several starts."""
    reproduced: bool

    def text(self, value: float) -> str:
        """With as many decimals as the paper prints."""
        return f"{value:.{self.decimals}f}"


@dataclass(frozen=True)
class Row:
    lam: float
    cells: tuple[Cell, ...]
    reproduced: bool
    reason: str
    """Why it is not reproduced; empty if it is."""


@dataclass(frozen=True)
class Block:
    heading: str
    rows: tuple[Row, ...]


@dataclass(frozen=True)
class Table:
    name: str
    paper: Paper
    columns: tuple[str, ...]
    blocks: tuple[Block, ...]
    tolerance: float
    stated: str
    matching: str
    """The settings behind the two computed values of each cell."""
    start: str
    """The start that they share, and how much it matters."""

    @property
    def rows(self) -> tuple[Row, ...]:
        return tuple(row for block in self.blocks for row in block.rows)


@dataclass(frozen=True)
class Curve:
    label: str
    """Curves with the same label show the same quantity."""
    stated: bool
    """From the algorithm as stated, or else from the conventions that match the table."""
    x: tuple[float, ...]
    y: tuple[float, ...]


@dataclass(frozen=True)
class Panel:
    x_label: str
    y_label: str
    curves: tuple[Curve, ...]
    log_x: bool = False
    log_y: bool = False


@dataclass(frozen=True)
class Figure:
    name: str
    paper: Paper
    caption: str
    panels: tuple[Panel, ...]


@dataclass(frozen=True)
class Erratum:
    name: str
    paper: Paper
    source: str
    printed: str
    """What the paper says, in other words."""
    correction: str
    counterexample: str
    """What was run, with the numbers that came out."""
    values: dict[str, float]
    """Those numbers in full."""
    confirmed: bool
    """Whether the counterexample did refute the paper when it was run."""


@dataclass(frozen=True, repr=False)
class Reproduction(Displayed):
    tables: tuple[Table, ...]
    figures: tuple[Figure, ...]
    errata: tuple[Erratum, ...]
    note: str

    @property
    def ok(self) -> bool:
        """Every counterexample came out as described. Rows may still be not reproduced."""
        return all(erratum.confirmed for erratum in self.errata)

    def summary(self) -> str:
        counts = (
            f"{sum(row.reproduced for row in table.rows)} of {len(table.rows)} rows of {table.name}"
            for table in self.tables
        )
        confirmed = sum(erratum.confirmed for erratum in self.errata)
        return (
            f"Reproduced with the inferred conventions: {' and '.join(counts)}. "
            f"Confirmed: {confirmed} of {len(self.errata)} errata."
        )

    def __repr__(self) -> str:
        return f"<Reproduction. {self.summary()}>"
