import os

import pytest
from hypothesis import settings

pytest.register_assert_rewrite("support")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=100)
settings.load_profile("seeded")


@pytest.fixture(autouse=True, scope="session")
def own_environment(tmp_path_factory):
    """Keep the tests apart from the user's cache and git settings, and from the CI service that runs them."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name == "CI" or name.startswith(("CI_", "GITHUB_", "GITLAB_", "GIT_", "PYTEST_XDIST_")):
                patch.delenv(name)
        patch.setenv("SDD_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
        patch.setenv("COLUMNS", "120")
        yield
