"""The module that PYTEST_PLUGINS names. PYTEST_DONT_REWRITE"""

import os

import pytest

from .plan import PLAN_VARIABLE, Plan
from .session import Witness


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: "pytest.Config") -> None:
    if PLAN_VARIABLE in os.environ:
        early_config.pluginmanager.register(Witness(early_config, Plan(os.environ)), "sdd-witness")
