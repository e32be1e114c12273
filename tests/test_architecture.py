"""Imports run one way, in the order that docs/architecture.md lists."""

import ast
import re
from pathlib import Path

ROOT = Path(__file__).parent.parent
# Small modules that any layer may use.
SHARED = {"arguments", "datasets", "display", "errors", "files", "findings", "progress", "wording"}


def layers():
    table = (ROOT / "docs/architecture.md").read_text(encoding="utf-8").split("## ")[0]
    rows = re.findall(r"^\| (`.*?) \|", table, flags=re.M)
    return {name: depth for depth, row in enumerate(rows) for name in re.findall(r"`(\w+)`", row)}


def imported_packages(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.module.split(".")[0] == "pgdverify":
            yield from node.module.split(".")[1:2] or (alias.name for alias in node.names)


def test_a_package_imports_only_from_the_layers_below_it():
    depth, against = layers(), []
    for path in (ROOT / "pgdverify").rglob("*.py"):
        package = path.relative_to(ROOT / "pgdverify").parts[0].removesuffix(".py")
        if package not in SHARED and not package.startswith("__"):
            others = set(imported_packages(path)) - SHARED - {package}
            against += [(path.name, other) for other in others if depth[other] <= depth[package]]
    assert against == []
