import pytest
from billing.database import engine_from_environment, subscriptions
from sqlalchemy import insert, text


@pytest.fixture(scope="session")
def engine():
    engine = engine_from_environment()
    yield engine
    engine.dispose()


@pytest.fixture
def db(engine):
    """Empty tables, in a transaction that is rolled back."""
    with engine.connect() as connection:
        connection.execute(text("TRUNCATE subscriptions CASCADE"))
        yield connection


@pytest.fixture
def subscribe(db):
    def add(renews_on, status="active"):
        row = {"email": "customer@example.com", "status": status, "renews_on": renews_on}
        return db.scalar(insert(subscriptions).values(row).returning(subscriptions.c.id))

    return add
