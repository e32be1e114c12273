"""How one cell spells a number, a date or a missing value."""

import math
import re
from collections.abc import Iterable

_MISSING = {"", "nan", "+nan", "-nan", "na", "n/a", "<na>", "null", "none", "missing", "?", "."}
_MISSING |= {"#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#null!", "#name?", "#spill!", "#calc!"}
BOOLEANS = {"false": 0.0, "true": 1.0}
# What may stand between thousands, for each decimal mark.
_GROUPING = {".": ", '’\u00a0\u202f\u2009", ",": ". '’\u00a0\u202f\u2009"}
_PLAIN = {mark: str.maketrans(f"{mark}−", ".-", grouping) for mark, grouping in _GROUPING.items()}


def _number(mark: str) -> str:
    digits = rf"(?:\d++|[1-9]\d{{0,2}}(?:[{_GROUPING[mark]}]\d{{3}})+)(?:[{mark}]\d*+)?|[{mark}]\d++"
    return rf"[+−-]?(?:(?:{digits})(?:[eE][+−-]?\d++)?|(?ai:inf|infinity))"


_NUMBER = {mark: re.compile(_number(mark)) for mark in ".,"}
_EITHER = f"{_number('.')}|{_number(',')}"
# Meant as a number, though perhaps not one that can be taken as it is: $5, 12%, (1.5), 1.5-, <0.1.
_NUMBER_LIKE = re.compile(rf"[-(<>~≈$€£¥]{{0,2}} ?(?:{_EITHER}) ?[-)%*$€£¥]?|(?i:true|false)")
# A measurement, as in 39.1 mm or 20°C. Its group is the unit.
WITH_UNIT = re.compile(rf"(?:{_EITHER}) ?((?:[^\W\d]|°)[^\s\d]{{0,7}}\d?)")
SUMMARY = re.compile(r"(?i:(grand )?totals?|sum|summe|gesamt|mean|average|median):?")
DATE = re.compile(
    r"\d{1,4}([-/.])\d\d?\1\d{1,4}(?:[ T].*)?|\d{4}[-/]\d\d|\d\d?:\d\d.*"
    r"|\d\d?[ -][^\W\d]{3,9}\.?[ -]\d{2,4}|[^\W\d]{3,9}\.? \d\d?, \d{4}"
)


def value(cell: str, mark: str) -> float | None:
    """The correctly rounded number, NaN for a missing one, or None if the cell does not fit the decimal mark."""
    if _NUMBER[mark].fullmatch(cell):
        return float(cell.translate(_PLAIN[mark]))
    return math.nan if is_missing(cell) else None


def is_missing(cell: str) -> bool:
    return cell.lower() in _MISSING


def is_number(cell: str) -> bool:
    return bool(_NUMBER_LIKE.fullmatch(cell))


def are_booleans(cells: Iterable[str]) -> bool:
    present = (cell.lower() in BOOLEANS for cell in cells if not is_missing(cell))
    return next(present, False) and all(present)


def is_several(cell: str) -> bool:
    """Whether a cell holds numbers that a separator should have parted."""
    parts = cell.replace(";", " ").replace("|", " ").split()
    return len(parts) > 1 and all(map(is_number, parts)) and not is_number(cell)


def is_libsvm(words: list[str]) -> bool:
    """A label, and then pairs such as 3:0.5 that are no times of day."""
    pairs = [word.partition(":") for word in words[1:]]
    times = all(len(number) == 2 and number.isdigit() for _, _, number in pairs)
    return not times and all(index.isdigit() and is_number(number) for index, _, number in pairs)
