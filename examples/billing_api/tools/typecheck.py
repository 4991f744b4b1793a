"""Check that each module imports, and that each of its functions is fully annotated with types that exist.

A larger project would run mypy here. This needs nothing but Python.
"""

import inspect
import pkgutil
import sys
from importlib import import_module
from typing import get_type_hints

sys.path.insert(0, "src")

unannotated = [
    f"{module.name}.{function.__name__}: {name} has no type"
    for module in pkgutil.walk_packages(["src"])
    for _, function in inspect.getmembers(import_module(module.name), inspect.isfunction)
    if function.__module__ == module.name
    for name in [*inspect.signature(function).parameters, "return"]
    if name not in get_type_hints(function)
]
sys.exit("\n".join(unannotated) or 0)
