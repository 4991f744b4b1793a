"""Finding the folder that a contract's paths are relative to."""

import posixpath
from collections.abc import Container

_MARKERS = ("pyproject.toml", "setup.cfg", "setup.py", "tox.ini", "pytest.ini")


def project_root(files: Container[str], folder: str) -> str:
    """Give the nearest folder at or above `folder` that holds a project, else "", the top of the repository."""
    while folder and not any(f"{folder}/{marker}" in files for marker in _MARKERS):
        folder = posixpath.dirname(folder)
    return folder
