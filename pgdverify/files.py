"""Writing a file so that a failure leaves what was there."""

import errno
import os
import stat
import uuid
from collections.abc import Iterable
from pathlib import Path

from pgdverify.errors import InputError


def write_atomically(path: str | os.PathLike[str], content: bytes | Iterable[bytes]) -> None:
    """`content` may come in pieces, which spares a large file's memory. A replaced file keeps its permissions."""
    pieces = [content] if isinstance(content, bytes) else content
    try:
        mode = mode_of(path)
        if mode is None or stat.S_ISREG(mode):
            _replace(Path(path).resolve(), pieces, mode)
        else:
            # Replacing a device or a pipe, such as /dev/null, would put a plain file in its place.
            with open(path, "wb") as file:
                file.writelines(pieces)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}; choose another path") from None


def make_folder(path: str | os.PathLike[str]) -> None:
    try:
        Path(path).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot make the folder {path}: {error.strerror}; choose another path") from None


def mode_of(path: str | os.PathLike[str]) -> int | None:
    """The mode of what is to be written over, or None if nothing is there. A read-only file is an OSError."""
    try:
        mode = Path(path).stat().st_mode
    except FileNotFoundError:
        return None
    # A rename asks only the folder's permission.
    if stat.S_ISREG(mode) and not os.access(path, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
    return mode


def _replace(target: Path, pieces: Iterable[bytes], mode: int | None) -> None:
    partial = target.parent / f".{uuid.uuid4().hex}.part"
    try:
        with partial.open("wb") as file:
            if mode is not None and mode != partial.stat().st_mode:
                partial.chmod(stat.S_IMODE(mode))
            file.writelines(pieces)
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)
