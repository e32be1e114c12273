"""A folder that keeps a sweep's finished chunks. docs/sweeps.md defines the format."""

import io
import json
import os
import zipfile
from pathlib import Path

import numpy as np

from pgdverify.errors import InputError
from pgdverify.files import write_atomically
from pgdverify.sweeps.plan import Plan
from pgdverify.sweeps.rows import Rows, row_type

FORMAT = 1
MANIFEST = "sweep.json"


class Store:
    def __init__(self, folder: str | os.PathLike[str], plan: Plan) -> None:
        if not isinstance(folder, str | os.PathLike):
            raise InputError(f"store is a {type(folder).__name__}; give a folder's path")
        self.folder, self._plan = Path(folder), plan
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            if (self.folder / MANIFEST).exists():
                self._require_same_sweep((self.folder / MANIFEST).read_bytes())
                return
            # A hidden file may be a write that was cut short.
            if any(not path.name.startswith(".") for path in self.folder.iterdir()):
                raise InputError(f"{folder} holds other files and no {MANIFEST}; give a new or empty folder")
        except OSError as error:
            raise InputError(
                f"cannot keep a sweep in {folder}: {error.strerror}; give another folder"
            ) from None
        manifest = {"format": FORMAT, "sweep": plan.identity()}
        write_atomically(self.folder / MANIFEST, json.dumps(manifest, indent=1).encode())

    def load(self, chunk: int) -> Rows | None:
        """None if the chunk is missing or damaged, so that it is checked again."""
        try:
            with zipfile.ZipFile(self._path(chunk)) as archive:
                # Reading a member whole tests its checksum.
                rows: Rows = np.load(io.BytesIO(archive.read("rows.npy")), allow_pickle=False)
        except (OSError, ValueError, KeyError, EOFError, RuntimeError, zipfile.BadZipFile):
            return None
        span = self._plan.rows_of(chunk)
        fits = rows.dtype == row_type(self._plan.problem.size) and rows.shape == (span.stop - span.start,)
        return rows if fits else None

    def save(self, chunk: int, rows: Rows) -> None:
        content = io.BytesIO()
        np.savez(content, rows=rows)
        write_atomically(self._path(chunk), content.getvalue())

    def _path(self, chunk: int) -> Path:
        return self.folder / f"chunk-{chunk:06}.npz"

    def _require_same_sweep(self, content: bytes) -> None:
        try:
            manifest = json.loads(content)
            version = manifest["format"]
            stored = dict(manifest["sweep"]) if version == FORMAT else {}
        except (ValueError, KeyError, TypeError, RecursionError):
            raise InputError(f"{self.folder / MANIFEST} is damaged; give a new folder") from None
        if version != FORMAT:
            raise InputError(
                f"{self.folder} holds a sweep of format {version}, and this release writes {FORMAT}; "
                "finish it with the release that began it, or give a new folder"
            )
        wanted = self._plan.identity()
        changed = [key for key in wanted | stored if wanted.get(key) != stored.get(key)]
        if changed:
            named = [key for key in changed if key != "chunk_runs"] or changed
            raise InputError(
                f"{self.folder} holds a sweep with other settings ({', '.join(named)}); "
                f"give the ones in its {MANIFEST}, or a new folder"
            )
