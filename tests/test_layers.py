"""Imports point one way, as docs/architecture.md describes."""

import ast
from pathlib import Path

PACKAGE = Path(__file__).parent.parent / "autotok"
# Each may import only those before it.
LAYERS = [
    *("errors", "memo", "optional", "tokens", "cache", "chat", "files", "config", "registry", "pipeline", "formats"),
    *("engine", "tokenizer", "choice", "auto", "families", "plugin", "testing", "validation", "cli", "__main__"),
]


def test_imports_point_one_way():
    upward = []
    for file in set(PACKAGE.rglob("*.py")) - {PACKAGE / "__init__.py"}:
        own = file.relative_to(PACKAGE).parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.ImportFrom) and node.module.split(".")[0] == "autotok":
                names = node.module.split(".")[1:2] or [alias.name for alias in node.names]
                upward += [(file.name, name) for name in names if name in LAYERS[LAYERS.index(own) + 1 :]]
    assert upward == []
