import pytest


@pytest.fixture(scope="session")
def checkout(tmp_path_factory):
    """Where the sandbox shows each copy."""
    return tmp_path_factory.mktemp("checkout")
