"""Commands as they are shown, so that they run when pasted into a POSIX shell."""

import os
import re

# What shlex.quote writes: a quoted apostrophe, or text between apostrophes.
_QUOTED = re.compile(r""""'"|'([^']*)'""")
_PRINTF = {"\n": r"\n", "\t": r"\t", "\r": r"\r", "\\": r"\\", "%": "%%", "!": r"\041"}


def pasteable(command: str, encoding: str = "utf-8") -> str:
    """`command`, which shlex has quoted, with `printf` making each text that cannot be shown in `encoding`."""

    def shows(text: str) -> bool:
        return text.isprintable() and text.encode(encoding, "replace").decode(encoding) == text

    def escaped(character: str) -> str:
        return _PRINTF.get(character) or (character if shows(character) else _octal(character))

    def requoted(match: re.Match[str]) -> str:
        if match[1] is None or shows(match[1]):
            return match[0]
        text = match[1].rstrip("\n")
        # printf would take a leading dash for an option.
        body = re.sub("^-", r"\\055", "".join(map(escaped, text)))
        # A substitution loses its last line ends. They need $'…', which an older dash lacks.
        return f"\"$(printf '{body}')\"" + r"$'\n'" * (len(match[1]) - len(text))

    return _QUOTED.sub(requoted, command)


def _octal(character: str) -> str:
    return "".join(f"\\{byte:03o}" for byte in os.fsencode(character))
