"""Writing a file so that a failure leaves what was there."""

import os
import uuid
from collections.abc import Iterable
from pathlib import Path

from pgdverify.errors import InputError


def write_atomically(path: str | os.PathLike[str], content: bytes | Iterable[bytes]) -> None:
    """`content` may come in pieces, which spares a large file's memory."""
    target = Path(path).resolve()
    partial = target.parent / f".{uuid.uuid4().hex}.part"
    try:
        # Replacing a device or a pipe, such as /dev/null, would put a plain file in its place.
        if Path(path).exists() and not Path(path).is_file():
            _write(Path(path), content)
            return
        try:
            _write(partial, content)
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}; choose another path") from None


def _write(path: Path, content: bytes | Iterable[bytes]) -> None:
    with path.open("wb") as file:
        file.writelines([content] if isinstance(content, bytes) else content)
