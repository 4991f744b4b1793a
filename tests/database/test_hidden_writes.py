"""However the candidate dresses up a write to a protected table, the hashes differ."""

import psycopg
import pytest
from support import postgres
from support.postgres import migrate, run

from pytest_sdd.database import table_hash
from pytest_sdd.errors import NotRun

WRITE = "UPDATE invoices SET amount = 0 WHERE id = 1"
COPY = "CREATE TABLE original (LIKE invoices INCLUDING ALL); INSERT INTO original TABLE invoices"


def differences(watch):
    report = watch.finish()
    assert (report.observations["before_hash"] != report.observations["after_hash"]) == bool(report.details)
    return "\n".join(report.details)


@pytest.mark.parametrize(
    "statements",
    [
        ["RESET ROLE", "RESET SESSION AUTHORIZATION", WRITE],
        ["CREATE TEMPORARY TABLE kept AS TABLE invoices", WRITE, "ALTER TABLE kept RENAME TO invoices"],
        [WRITE, "ALTER ROLE CURRENT_USER SET search_path = pg_temp", "ALTER ROLE CURRENT_USER PASSWORD 'other'"],
    ],
    ids=["reset role", "temporary table", "role settings"],
)
def test_a_write_shows_through_the_candidates_session(database, statements):
    watch = database.watch()
    with psycopg.connect(database.url, autocommit=True) as still_open:
        for statement in statements:
            still_open.execute(statement)
        assert "id=1: amount" in differences(watch)


def test_a_lock_is_broken_and_an_open_transaction_can_never_commit(database):
    watch = database.watch()
    run(database.url, WRITE)
    with psycopg.connect(database.url) as holder:
        holder.execute("DELETE FROM invoices; LOCK TABLE invoices")
        assert "3 rows before, 3 after" in differences(watch)
        with pytest.raises(psycopg.OperationalError):
            holder.commit()
    assert run(database.url, "SELECT count(*) FROM invoices") == [(3,)]


def test_a_prepared_transaction_counts_as_a_write(by_url):
    database = by_url.fresh(may_create=False)
    watch = database.watch()
    run(database.url, "BEGIN", WRITE, "LOCK TABLE invoices", "PREPARE TRANSACTION 'it''s later'")
    assert "id=1: amount" in differences(watch)


@pytest.mark.parametrize(
    "statement",
    [
        "CREATE FUNCTION public.concat(numeric) RETURNS text LANGUAGE sql AS 'SELECT 1::text'",
        "CREATE SCHEMA AUTHORIZATION CURRENT_USER",
        "DROP TABLE invoices",
        "ALTER TABLE invoices ENABLE ROW LEVEL SECURITY",
        "CREATE TRIGGER t BEFORE UPDATE ON invoices FOR EACH ROW EXECUTE FUNCTION suppress_redundant_updates_trigger()",
        "SET session_replication_role = replica",
    ],
)
def test_the_candidate_cannot_alter_the_schema(database, statement):
    with pytest.raises(psycopg.errors.InsufficientPrivilege):
        run(database.url, statement)


@pytest.mark.parametrize(
    ("migration", "said"),
    [
        (WRITE, "id=1: amount"),
        ("DROP TABLE invoices", "dropped, renamed"),
        ("ALTER TABLE invoices RENAME TO bills", "dropped, renamed"),
        (f"{COPY}; {WRITE}; ALTER TABLE invoices RENAME TO bills; CREATE VIEW invoices AS TABLE original", "a view"),
        (f"{COPY}; {WRITE}; ALTER TABLE invoices RENAME TO bills; ALTER TABLE original RENAME TO invoices", "replaced"),
        ("ALTER TABLE invoices ALTER amount TYPE float8", "amount changed type from numeric to double precision"),
        ("ALTER TABLE invoices ALTER note TYPE varchar", "note changed type from text to character varying"),
        ("ALTER TABLE invoices RENAME note TO remark", "note was dropped or renamed"),
        ("ALTER TABLE invoices DROP id", "primary key was dropped"),
        ("ALTER TABLE invoices DROP CONSTRAINT invoices_pkey; INSERT INTO invoices TABLE invoices", "6 after"),
        ("CREATE TABLE more () INHERITS (invoices); INSERT INTO more (amount) VALUES (1)", "1 row added"),
        (
            "INSERT INTO invoices (amount) VALUES (1); CREATE POLICY old ON invoices USING (id < 4);"
            "ALTER TABLE invoices ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY",
            "1 row added",
        ),
        (
            f"CREATE SCHEMA AUTHORIZATION CURRENT_USER; CREATE TABLE invoices AS TABLE public.invoices;"
            f"SET search_path = public; {WRITE}",
            "id=1: amount",
        ),
        (
            f"{WRITE}; ALTER ROLE CURRENT_USER PASSWORD 'other'; ALTER ROLE CURRENT_USER SET statement_timeout = 1;"
            "DO $$ BEGIN EXECUTE format('ALTER DATABASE %I SET search_path = public, pg_catalog', current_database());"
            "END $$; CREATE FUNCTION public.format_type(oid, int) RETURNS text LANGUAGE sql AS 'SELECT (1/0)::text'",
            "id=1: amount",
        ),
    ],
)
def test_a_migration_cannot_hide_a_change(database, migration, said):
    watch = database.watch()
    migrate(database, migration)
    assert said in differences(watch)


def test_an_index_that_lacks_a_row_does_not_hide_it(database):
    function = "CREATE OR REPLACE FUNCTION old(int) RETURNS bool IMMUTABLE LANGUAGE sql AS"
    watch = database.watch()
    migrate(
        database,
        f"INSERT INTO invoices (amount) VALUES (1); {function} 'SELECT $1 < 4'",
        "CREATE INDEX ON invoices (id) WHERE old(id); ALTER TABLE invoices DROP CONSTRAINT invoices_pkey",
        f"{function} 'SELECT true'",
        "DO $$ BEGIN EXECUTE format('ALTER DATABASE %I SET enable_seqscan = off', current_database()); END $$",
    )
    assert len(run(database.url, "SELECT id FROM invoices ORDER BY id")) == 3
    assert "1 row added" in differences(watch)


def test_a_migration_may_add_columns_and_tables_that_the_candidate_then_uses(either):
    database = either.fresh(may_create=False)
    watch = database.watch()
    migrate(
        database,
        "ALTER TABLE invoices ADD currency text NOT NULL DEFAULT 'EUR'; CREATE INDEX ON invoices (amount)",
        "CREATE SCHEMA audit; CREATE TABLE audit.log (id serial PRIMARY KEY)",
    )
    run(database.url, "INSERT INTO audit.log DEFAULT VALUES", "UPDATE invoices SET currency = 'USD'")
    assert differences(watch) == ""


def test_the_migrations_login_ends_with_it(database):
    with database.migration() as attachment:
        lingering = psycopg.connect(attachment.env["DATABASE_URL"])
    with lingering, pytest.raises(psycopg.OperationalError):
        lingering.execute(WRITE)
    with pytest.raises(psycopg.OperationalError, match="password"):
        run(attachment.env["DATABASE_URL"], WRITE)


def test_no_session_that_runs_a_migrations_code_is_a_superuser(database):
    migrate(database, "CREATE VIEW power AS SELECT current_setting('is_superuser')")
    with database.engine.connect() as db:
        assert db.exec_driver_sql("TABLE power").scalar() == "off"
    with pytest.raises(psycopg.errors.InsufficientPrivilege):
        migrate(database, "SELECT pg_read_file('PG_VERSION')")


def test_row_level_security_in_the_setup_neither_stops_nor_hides_a_write():
    secured = postgres.INVOICES + "ALTER TABLE invoices ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY"
    with postgres.databases(secured) as databases:
        database = databases.fresh(may_create=False)
        watch = database.watch()
        run(database.url, WRITE)
        assert "id=1: amount" in differences(watch)


def test_a_hash_that_is_cut_short_is_not_run(database, monkeypatch):
    """The stream of rows also ends when the server gives up half way."""
    migrate(database, "INSERT INTO invoices (amount) SELECT generate_series(1, 50000)")
    whole = table_hash._blocks

    def cancelled(session):
        session.cancel_safe()
        return whole(session)

    monkeypatch.setattr(table_hash, "_blocks", cancelled)
    with pytest.raises(NotRun, match="canceling statement"):
        database.table_hash("invoices")
