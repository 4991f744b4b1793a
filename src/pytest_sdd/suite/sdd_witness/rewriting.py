"""The private parts of pytest that the witness needs. They are the same from pytest 7.0 to 9."""

from __future__ import annotations

import ast
from pathlib import Path
from typing import Any

from _pytest.assertion import rewrite


def claim(loader: object, module: str, filename: str) -> Any:
    """If pytest was going to rewrite this module, tell it that it has, and give its configuration."""
    if not isinstance(loader, rewrite.AssertionRewritingHook):
        return None
    loader._rewritten_names[module] = Path(filename)
    return loader.config


def rewrite_asserts(tree: ast.Module, source: bytes, filename: str, config: Any) -> None:
    rewrite.rewrite_asserts(tree, source, filename, config)
