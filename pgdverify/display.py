"""How a result shows itself in a notebook, without knowing who draws it."""

from collections.abc import Callable
from typing import ClassVar


class Displayed:
    notebook_view: ClassVar[Callable[[Displayed], str]]
    """Gives a result's HTML. The package's root supplies it, being above both the results and the reports."""

    def _repr_html_(self) -> str:
        return Displayed.notebook_view(self)
