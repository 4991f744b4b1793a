"""The example's database as a team would set it up with pytest-postgresql."""

import os
from pathlib import Path

import pytest
from pytest_postgresql import factories

postgresql_proc = factories.postgresql_proc(load=[Path("db/schema.sql"), Path("db/samples.sql")])


def url_of(server, name):
    return f"postgresql://{server.user}@{server.host}:{server.port}/{name}"


@pytest.fixture(scope="session", autouse=True)
def public_database(postgresql_proc):
    os.environ["DATABASE_URL"] = url_of(postgresql_proc, postgresql_proc.template_dbname)


@pytest.fixture
def url(postgresql, postgresql_proc):
    return url_of(postgresql_proc, postgresql.info.dbname)
