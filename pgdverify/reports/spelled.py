"""The reports' symbols in ASCII, for output whose encoding lacks them, such as an ASCII locale's."""

import codecs
import re
import unicodedata

# The name of the error handler, for `errors=`.
ERRORS = "pgdverify.spelled"

_SYMBOLS = {
    **{"■": "#", "✓": "+", "✗": "x", "–": "-", "−": "-", "─": "-", "…": "...", "→": "->", "←": "<-"},
    **{"‖": "||", "∇": "grad ", "∂": "d", "Σ": "sum", "√": "sqrt", "∞": "inf", "½": "1/2", "λ": "lambda"},
    **{"≤": "<=", "≥": ">=", "≈": "~", "±": "+/-", "×": "x", "·": "*", "′": "'", "″": "''"},
}


def _spell(character: str) -> str:
    if character in _SYMBOLS:
        return _SYMBOLS[character]
    if greek := re.fullmatch(r"GREEK (SMALL|CAPITAL) LETTER (\w+)", unicodedata.name(character, "")):
        return greek[2].lower() if greek[1] == "SMALL" else greek[2].capitalize()
    level, _, code = unicodedata.decomposition(character).partition(" ")
    if level in ("<sub>", "<super>") and " " not in code:
        return "^" * (level == "<super>") + chr(int(code, 16)).encode("ascii", ERRORS).decode()
    return character.encode("ascii", "backslashreplace").decode()


def _handle(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    return "".join(map(_spell, error.object[error.start : error.end])), error.end


codecs.register_error(ERRORS, _handle)
