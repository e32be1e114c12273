"""The certificate file."""

import hashlib
import json
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pgdverify.errors import InputError
from pgdverify.verifier.problem import ProblemRecord
from pgdverify.verifier.records import decode, encode
from pgdverify.verifier.statement import Statement
lazy from pgdverify.verifier.batch import BatchConvergence
lazy from pgdverify.verifier.descent import DescentFromBox
lazy from pgdverify.verifier.online import OnlineConvergence
lazy from pgdverify.verifier.stationary import StationaryPoints
lazy from pgdverify.verifier.trap import Trap

FORMAT = "pgdverify-certificate"
VERSION = 1
# About twice the size of the largest data set that a proof takes.
MOST_BYTES = 2**28


@dataclass(frozen=True)
class Document:
    """A file's contents, with the texts as stored. `intact` says that the checksum matches."""

    problem: ProblemRecord
    problem_text: str
    statements: tuple[tuple[Statement, str], ...]
    intact: bool


def serialise(problem: ProblemRecord, statements: Sequence[Statement]) -> str:
    content = {
        "format": FORMAT,
        "version": VERSION,
        "statements": [{"kind": item.kind, "text": item.text(), **encode(item)} for item in statements],
        "problem": {"text": problem.text(), **encode(problem)},
    }
    return json.dumps({**content, "sha256": _checksum(content)}, ensure_ascii=False, indent=1) + "\n"


def read(path: str | os.PathLike[str]) -> Document:
    try:
        with Path(path).open("rb") as file:
            stored = file.read(MOST_BYTES + 1)
        if len(stored) > MOST_BYTES:
            raise InputError(f"it has over {MOST_BYTES:,} bytes")
        return _parse(json.loads(stored, object_pairs_hook=_without_repeats))
    except OSError as error:
        raise InputError(f"cannot read the certificate {path}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{path} is truncated, malformed or not a certificate: {error}. Write it again with prove"
        ) from None


def _parse(content: Any) -> Document:
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise InputError(f"its format is not {FORMAT!r}")
    version = content.get("version")
    if type(version) is not int or version != VERSION:
        raise InputError(f"its version is {version!r:.40}, and this program reads version {VERSION}")
    if set(content) != {"format", "version", "statements", "problem", "sha256"}:
        raise InputError("it must have exactly the fields format, version, statements, problem and sha256")
    if not isinstance(content["statements"], list):
        raise InputError("statements must be a list")
    intact = content.pop("sha256") == _checksum(content)
    known: tuple[type[Statement], ...] = (
        Trap,
        BatchConvergence,
        OnlineConvergence,
        StationaryPoints,
        DescentFromBox,
    )
    kinds, statements = {each.kind: each for each in known}, []
    for index, fields in enumerate(content["statements"]):
        place = f"statements[{index}]"
        kind, text = _take_text(fields, "kind", place), _take_text(fields, "text", place)
        if kind not in kinds:
            raise InputError(f"{place}.kind is {kind!r:.40}; the known kinds are {', '.join(kinds)}")
        statements.append((decode(kinds[kind], fields, place), text))
    text = _take_text(content["problem"], "text", "problem")
    return Document(decode(ProblemRecord, content["problem"], "problem"), text, tuple(statements), intact)


def _take_text(fields: object, name: str, place: str) -> str:
    text = fields.pop(name, None) if isinstance(fields, dict) else None
    if not isinstance(text, str):
        raise InputError(f"{place} must be an object with the string {name!r}")
    return text


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """A repeated field would show a reader one value and the checks another."""
    fields = dict(pairs)
    if len(fields) != len(pairs):
        raise InputError("an object repeats a field")
    return fields


def _checksum(content: object) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()
