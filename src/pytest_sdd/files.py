"""Writing and removing files so that a crash leaves nothing half done."""

import contextlib
import os
import shutil
from pathlib import Path
lazy import subprocess


def write_atomically(path: Path, data: bytes) -> None:
    """Leave either the old content or all of the new."""
    partial = path.with_name(f".{path.name}.{os.urandom(4).hex()}.partial")
    try:
        partial.write_bytes(data)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def remove_tree(folder: Path) -> None:
    """Remove a folder that the candidate's code may have made unreadable, or very deep."""
    with contextlib.suppress(RecursionError):
        shutil.rmtree(folder, ignore_errors=True)
    if folder.exists():
        for command in (("chmod", "-R", "u+rwX"), ("rm", "-rf")):
            subprocess.run([*command, "--", folder], capture_output=True, check=False)
