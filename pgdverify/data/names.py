"""Finding a column by what the user calls it, and listing names briefly."""

import difflib
import numbers
import re
import unicodedata
from collections.abc import Sequence

from pgdverify.errors import InputError


def folded(name: str) -> str:
    """What two spellings of one name share: case, spacing and the storage of accents do not count."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().lstrip("#").replace("_", " ").split())


def shortened(text: str) -> str:
    line = " ".join("".join(c if c.isprintable() else " " for c in text[:200]).split())
    return line if len(line) <= 40 else line[:39] + "…"


def listed(items: Sequence[object], most: int = 8) -> str:
    shown = items if len(items) <= most else [*items[: most - 3], "…", items[-1]]
    return ", ".join(shortened(str(item)) for item in shown)


def find_column(names: Sequence[str], wanted: str | int, option: str) -> int:
    """The index of a name, or else of a position counted from 1, or from −1 at the end."""
    if isinstance(wanted, bool) or not isinstance(wanted, str | numbers.Integral):
        raise InputError(f"{option} is {wanted!r}; give a column's name or position")
    text = str(wanted).strip()
    if isinstance(wanted, str):
        if text in names:
            found = [i for i, name in enumerate(names) if name == text]
        else:
            found = [i for i, name in enumerate(names) if folded(name) == folded(text)]
        if len(found) == 1:
            return found[0]
        if found:
            places = listed([i + 1 for i in found])
            raise InputError(f"columns {places} are all called {text!r}; give {option} a position")
    if re.fullmatch(r"-?\d{1,9}", text):
        position = int(text)
        if not 1 <= abs(position) <= len(names):
            raise InputError(f"{option} is {position}; positions run from 1 to {len(names)}, or back from -1")
        return position - 1 if position > 0 else len(names) + position
    spellings = {folded(name): name for name in names}
    close = difflib.get_close_matches(folded(text), spellings, n=1)
    close = close or [name for name in spellings if text and name.startswith(folded(text))]
    advice = f"did you mean {spellings[close[0]]!r}?" if close else "give a name or a position."
    raise InputError(f"{option} {text!r} is not a column; {advice} The columns are {listed(names, 12)}")
