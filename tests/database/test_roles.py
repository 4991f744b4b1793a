"""What a check's role can reach, on our own server and on one that trusts every login."""

from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
from psycopg.conninfo import conninfo_to_dict
from support.postgres import migrate, run


def name_of(database):
    return conninfo_to_dict(database.url)["dbname"]


def test_checks_made_at_once_each_have_their_own_data(either):
    def write(number):
        database = either.fresh(may_create=False)
        run(database.url, f"TRUNCATE invoices; INSERT INTO invoices (amount) VALUES ({number})")
        return database

    with ThreadPoolExecutor(4) as threads:
        for number, database in enumerate(list(threads.map(write, range(4)))):
            assert run(database.url, "SELECT amount FROM invoices") == [(number,)]
            database.release()


@pytest.mark.parametrize("may_create", [False, True])
def test_the_candidate_gets_no_other_login_and_no_other_checks_database(either, may_create):
    database, other = either.fresh(may_create=may_create), either.fresh(may_create=False)
    roles = run(database.url, "SELECT rolname FROM pg_roles WHERE rolname <> user AND rolname !~ '^pg_'")
    assert ("postgres",) in roles
    for (role,) in roles:
        with pytest.raises(psycopg.OperationalError):
            run(database.url, "SELECT", user=role)
    names = run(database.url, "SELECT datname FROM pg_database WHERE datname <> user AND datname ~ '^sdd_'")
    assert (name_of(other),) in names
    for (name,) in names:
        with pytest.raises(psycopg.OperationalError):
            run(database.url, "SELECT", dbname=name)
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            run(database.url, f"CREATE DATABASE stolen TEMPLATE {name}")
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            run(database.url, f"DROP DATABASE {name}")
    database.release()
    other.release()


def test_a_command_may_create_tables_and_databases_that_no_other_check_sees(either):
    verifier = either.fresh(may_create=False)
    for _ in range(2):
        database = either.fresh(may_create=True)
        migrate(database, "CREATE TABLE migrated ()")
        run(database.url, "CREATE TABLE mine (); ALTER TABLE invoices ADD more int; DROP TABLE invoices, migrated")
        with pytest.raises(psycopg.OperationalError, match="does not exist"):
            run(database.url, "SELECT", dbname="test_app")
        run(database.url, f"DROP DATABASE {name_of(database)}", "CREATE DATABASE test_app", dbname="postgres")
        run(database.url, "CREATE TABLE mine ()", dbname="test_app")
        with pytest.raises(psycopg.OperationalError):
            run(verifier.url, "SELECT", dbname="test_app")
        database.release()


def test_two_commands_at_once_may_create_the_same_name(either):
    def create(_):
        database = either.fresh(may_create=True)
        run(database.url, "CREATE DATABASE test_app")
        run(database.url, "CREATE TABLE mine ()", dbname="test_app")
        database.release()
        return name_of(database)

    with ThreadPoolExecutor(2) as threads:
        assert len(set(threads.map(create, range(2)))) == 2


def test_a_released_database_admits_nobody(either):
    database = either.fresh(may_create=False)
    with psycopg.connect(database.url, autocommit=True) as session:
        database.release()
        with pytest.raises(psycopg.OperationalError):
            session.execute("SELECT")
    with pytest.raises(psycopg.OperationalError):
        run(database.url, "SELECT")
