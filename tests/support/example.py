"""The billing example as a repository of its own."""

import shutil
from pathlib import Path

from support.projects import Project

EXAMPLE = Path(__file__).parents[2] / "examples" / "billing_api"


def example_project(path):
    shutil.copytree(EXAMPLE, path, ignore=shutil.ignore_patterns("__pycache__", ".*_cache", ".sdd"))
    return Project.create(path, {})
