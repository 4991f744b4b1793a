import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sqlalchemy import text
from support import postgres
from support.postgres import migrate, run

from pytest_sdd.contract.model import ProtectedTable
from pytest_sdd.errors import NotRun


def owner(database, statement, rows=None):
    with database.engine.begin() as db:
        db.execute(text(statement), rows)


@pytest.fixture(scope="module")
def shared(local):
    database = local.fresh(may_create=False)
    owner(database, "CREATE TYPE mood AS ENUM ('calm', 'glad'); CREATE TYPE pair AS (a int, b int)")
    yield database
    database.release()


@pytest.mark.parametrize(
    ("kind", "one", "other"),
    [
        ("text", "NULL", "''"),
        ("text", "'a'", "'a '"),
        ("timestamptz", "'2030-01-01 00:00:00+00'", "'2030-01-01 00:00:00.000001+00'"),
        ("float8", "0.1", "0.10000000000000002"),
        ("numeric", "1.0", "1.00"),
        ("jsonb", "NULL", "'null'"),
        ("json", "'[1]'", "'[2]'"),
        ("int[]", "'{}'", "'{NULL}'"),
        ("mood", "'calm'", "'glad'"),
        ("mood[]", "'{calm}'", "'{glad}'"),
        ("pair", "NULL", "ROW(NULL, NULL)"),
        ("aclitem[]", "NULL", "'{}'"),
        ("bytea", r"'\x00'", r"'\x0000'"),
    ],
)
def test_the_smallest_change_moves_the_hash(shared, kind, one, other):
    owner(shared, f"DROP TABLE IF EXISTS t; CREATE TABLE t (id int PRIMARY KEY, v {kind})")
    owner(shared, f"INSERT INTO t VALUES (1, {one})")
    first = shared.table_hash("t")
    owner(shared, f"UPDATE t SET v = {other}")
    assert shared.table_hash("t") != first
    owner(shared, f"UPDATE t SET v = {one}")
    assert shared.table_hash("t") == first


words = st.text("aAé ,\\\n", max_size=2)
tables = st.dictionaries(st.tuples(words, st.integers(-1, 1)), st.none() | words, max_size=4)


@settings(max_examples=15)
@given(tables, tables)
def test_the_hash_follows_the_rows_and_not_their_order(shared, one, other):
    def hash_of(rows):
        owner(shared, "DROP TABLE IF EXISTS t; CREATE TABLE t (v text, n int, k text, PRIMARY KEY (k, n))")
        if rows:
            owner(shared, "INSERT INTO t VALUES (:v, :n, :k)", [{"k": k, "n": n, "v": v} for (k, n), v in rows])
        return shared.table_hash("t")

    first = hash_of(one.items())
    assert hash_of(list(reversed(one.items()))) == first
    assert (hash_of(other.items()) == first) == (one == other)


def test_a_hash_is_the_same_on_every_server(local, by_url):
    hashes = set()
    for databases in (local, by_url):
        database = databases.fresh(may_create=False)
        migrate(database, "CREATE TYPE m AS ENUM ('a'); CREATE TABLE t (k m PRIMARY KEY, v m[])")
        run(database.url, "INSERT INTO t VALUES ('a', '{a}')")
        hashes.add(database.table_hash("t"))
        database.release()
    assert len(hashes) == 1


def test_a_change_is_explained_by_counts_keys_and_columns(database):
    watch = database.watch()
    run(
        database.url,
        "UPDATE invoices SET amount = 0, note = '' WHERE id = 2",
        "DELETE FROM invoices WHERE id = 3",
        "INSERT INTO invoices (amount) SELECT generate_series(1, 8)",
    )
    report = watch.finish()
    assert report.details == (
        "invoices: 3 rows before, 10 after",
        "  8 rows added",
        *(f"    id={key}" for key in range(4, 9)),
        "  1 row changed",
        "    id=2: amount, note",
        "  1 row removed",
        "    id=3",
    )
    seen = report.observations
    assert seen["before_hash"] != seen["after_hash"]
    assert (seen["before_rows"], seen["after_rows"], seen["changed_tables"]) == (3, 10, ["invoices"])
    assert not seen["row_counts_equal"]
    assert not seen["key_sets_equal"]


@pytest.mark.parametrize(
    ("change", "keys_equal"), [("UPDATE invoices SET amount = 1", True), ("UPDATE invoices SET id = -id", False)]
)
def test_key_sets_are_compared_apart_from_counts(database, change, keys_equal):
    watch = database.watch()
    run(database.url, change)
    seen = watch.finish().observations
    assert (seen["row_counts_equal"], seen["key_sets_equal"]) == (True, keys_equal)


def test_columns_without_an_equality_are_named_too(database):
    migrate(database, "ALTER TABLE invoices ADD a json DEFAULT '1', ADD b point DEFAULT '(0,0)', ADD c xml")
    watch = database.watch()
    run(database.url, "UPDATE invoices SET amount = 10.0, a = '2' WHERE id = 1")
    assert watch.finish().details[1:] == ("  1 row changed", "    id=1: amount, a")


def test_an_excluded_column_and_a_write_of_the_same_value_change_nothing(database):
    before, watch = database.table_hash("invoices"), database.watch()
    run(database.url, "UPDATE invoices SET synced_at = now(), amount = amount WHERE id = 1")
    report = watch.finish()
    assert report.observations["before_hash"] == report.observations["after_hash"]
    assert report.details == ()
    assert database.table_hash("invoices") == before


def test_names_stay_text_and_partitions_count():
    setup = """
        CREATE SCHEMA "Läger"; CREATE TYPE size AS ENUM ('s', 'm');
        CREATE TABLE "Läger"."50% ""off"";" ("a b" text, "%s" size, "key" int, PRIMARY KEY ("a b", "%s"))
            PARTITION BY LIST ("a b");
        CREATE TABLE rest PARTITION OF "Läger"."50% ""off"";" DEFAULT;
        INSERT INTO rest VALUES ('x', 'm', 1);
    """
    with postgres.databases(setup, protected={'Läger.50% "off";': ProtectedTable()}) as databases:
        database = databases.fresh(may_create=False)
        watch = database.watch()
        run(database.url, "UPDATE rest SET key = 2")
        assert watch.finish().details[-1] == "    a b=x, %s=m: key"


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ("ALTER TABLE invoices RENAME TO invoice", "The table invoices does not exist. Did you mean invoice?"),
        ("ALTER TABLE invoices DROP CONSTRAINT invoices_pkey", "The table invoices has no primary key."),
        ("ALTER TABLE invoices DROP synced_at", "The excluded column synced_at does not exist in invoices."),
        ("CREATE SCHEMA old; CREATE TABLE old.invoices ()", "Write old.invoices or public.invoices."),
        ("DROP TABLE invoices; CREATE TABLE invoices (synced_at date PRIMARY KEY)", "is in the primary key"),
    ],
)
def test_a_table_that_cannot_be_watched_is_not_run(database, change, cause):
    owner(database, change)
    with pytest.raises(NotRun) as raised:
        database.watch()
    assert cause in str(raised.value)


def test_watching_no_table_is_not_run():
    with postgres.databases(protected={}) as databases, pytest.raises(NotRun, match="protects no table"):
        databases.fresh(may_create=False).watch()
