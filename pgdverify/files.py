"""Writing a file so that a failure leaves what was there."""

import os
import uuid
from pathlib import Path

from pgdverify.errors import InputError


def write_atomically(path: str | os.PathLike[str], content: bytes) -> None:
    target = Path(path).resolve()
    partial = target.parent / f".{uuid.uuid4().hex}.part"
    try:
        # Replacing a device or a pipe, such as /dev/null, would put a plain file in its place.
        if Path(path).exists() and not Path(path).is_file():
            Path(path).write_bytes(content)
            return
        try:
            partial.write_bytes(content)
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}; choose another path") from None
