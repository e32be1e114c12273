"""How cells spell numbers, dates and missing values."""

import re

_MISSING = r"(?i:[+-]?nan|n/?a|<na>|null|none|missing|\?|\.|#n/a|#div/0!|#value!|#ref!|#num!|#null!|#name\?|)"
_DATE = (
    r"\d{1,4}([-/.])\d\d?\1\d{1,4}(?:[ T].*)?|\d{4}[-/]\d\d|\d\d?:\d\d.*"
    r"|\d\d?[ -][^\W\d]{3,9}\.?[ -]\d{2,4}|[^\W\d]{3,9}\.? \d\d?, \d{4}"
)
_SPACES = " '’\u00a0\u202f\u2009"
_OTHER_MARK = {".": ",", ",": "."}


def _number(decimal: str) -> str:
    grouped = rf"[1-9]\d{{0,2}}(?:[{_OTHER_MARK[decimal]}{_SPACES}]\d{{3}})+"
    digits = rf"(?:\d++|{grouped})(?:[{decimal}]\d*+)?|[{decimal}]\d++"
    return rf"[+−-]?(?:(?:{digits})(?:[eE][+−-]?\d++)?|(?i:inf|infinity))"


_EITHER = f"{_number('.')}|{_number(',')}"

MISSING = re.compile(_MISSING)
DATE = re.compile(_DATE)
NUMBER = re.compile(_EITHER)
# Meant as a number, though not one that can be taken as it is: $5, 12%, (1.5), 1.5-, <0.1.
NUMBER_LIKE = re.compile(rf"[-(<>~≈$€£¥]{{0,2}} ?(?:{_EITHER}) ?[-)%*$€£¥]?")
# A measurement, as in 39.1 mm or 20°C. Its group is the unit.
WITH_UNIT = re.compile(rf"(?:{_EITHER}) ?((?:[^\W\d]|°)[^\s\d]{{0,7}}\d?)")
SEVERAL_NUMBERS = re.compile(rf"(?:{_EITHER})(?:[ ;\t|]++[+−-]?[\d.][\d.,eE+-]*+)++")

# These search a column whose cells are joined by line breaks, which is several times faster than a loop.
MISFIT = {mark: re.compile(rf"^(?!(?:{_number(mark)}|{_MISSING})$)", re.MULTILINE) for mark in ".,"}
_MISSING_LINE = re.compile(rf"^(?![+-]?\d){_MISSING}$", re.MULTILINE)


def to_floats(lines: str, decimal: str) -> list[float]:
    """The correctly rounded value of each line, or NaN. `MISFIT[decimal]` must find nothing in them."""
    lines = _MISSING_LINE.sub("nan", lines)
    for mark in _SPACES + _OTHER_MARK[decimal]:
        lines = lines.replace(mark, "")
    return list(map(float, lines.replace(decimal, ".").replace("−", "-").split("\n")))
