"""The pytest entry point. Without `--sdd-contract` it does nothing. PYTEST_DONT_REWRITE"""

from collections.abc import Generator

import pytest

from pytest_sdd.flags import add_gate_flags, given_flags
from pytest_sdd.judge import hookspecs


def pytest_addhooks(pluginmanager: pytest.PytestPluginManager) -> None:
    pluginmanager.add_hookspecs(hookspecs)


def pytest_addoption(parser: pytest.Parser) -> None:
    add_gate_flags(parser.getgroup("sdd", "sealed acceptance suites").addoption)


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config, args: list[str]) -> Generator[None, object, object]:
    """Hand over to the judge before any other plugin or conftest of this checkout can run, and never come back."""
    if given_flags(early_config.known_args_namespace):
        from pytest_sdd.judge.import_path import put_installed_first

        put_installed_first(without=early_config.getini("pythonpath"))
        from pytest_sdd.judge.takeover import take_over

        take_over(early_config, args)
    return (yield)
