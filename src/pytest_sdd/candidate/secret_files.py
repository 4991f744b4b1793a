"""The files in which a developer keeps secrets beside the code."""

import re
from pathlib import Path

from pytest_sdd.candidate.tree import Tree, parents

_NAME = re.compile(r"\.env(rc)?([._-].*)?|.+\.env|\.(flaskenv|netrc|npmrc|pgpass|pypirc)|\.?secrets(\.(?!py$)\w+)?")


def ignored_secrets(top: Path, tree: Tree) -> list[Path]:
    """Look in each folder of `tree`, the working tree as it was sealed, for such files that it leaves out."""
    folders = {"", *(parent for path in tree.entries for parent in parents(path))}
    files = (file for folder in folders for file in (top / folder).glob("*") if _NAME.fullmatch(file.name))
    return [file for file in files if file.is_file() and str(file.relative_to(top)) not in tree]
