import pytest
from support import postgres


@pytest.fixture(scope="session")
def server_url():
    with postgres.scratch_server() as url:
        yield url


@pytest.fixture(scope="session")
def local():
    with postgres.databases() as databases:
        yield databases


@pytest.fixture(scope="module")
def by_url(server_url):
    with postgres.databases(source=server_url) as databases:
        yield databases


@pytest.fixture(params=["local", "by_url"])
def either(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def database(local):
    fresh = local.fresh(may_create=False)
    yield fresh
    fresh.release()
