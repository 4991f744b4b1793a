import pytest
from support import postgres
from support.postgres import migrate, run

from pytest_sdd.errors import NotRun


def test_files_are_sent_whole_as_people_save_them():
    dump = """
        SELECT pg_catalog.set_config('search_path', '', false);
        CREATE TABLE public.notes (body text);
        ALTER TABLE public.notes OWNER TO postgres;
        CREATE FUNCTION public.one() RETURNS int LANGUAGE plpgsql AS $$ BEGIN RETURN 1; END $$;
    """
    samples = "\ufeff-- ?\r\nINSERT INTO notes VALUES (lower('É') || ' %s :name $1');\r\n"
    files = [("dump.sql", dump.encode()), ("empty.sql", b""), ("samples.sql", samples.encode())]
    with postgres.databases(files) as databases:
        database = databases.fresh(may_create=False)
        assert run(database.url, "SELECT body, one() FROM notes") == [("é %s :name $1", 1)]
        migrate(database, "ALTER TABLE notes ADD author text")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("SELECT 'é';\n\nSELEC 1;".encode(), r"db/a.sql:3 failed: syntax error"),
        (b"CREATE TABLE t (a int);\nCOPY t FROM stdin;\n1\n\\.\n", "needs `setup: psql"),
        (b"CREATE TABLE t (a int);\nCOPY t FROM stdin;\n", "needs `setup: psql"),
        (b"BEGIN; CREATE TABLE t ();", "leaves a transaction open"),
        ("SELECT 'é'".encode("latin-1"), "is not UTF-8"),
        ("SELECT 1".encode("utf-16-le"), "holds a NUL byte"),
    ],
)
def test_a_bad_file_is_named_to_every_check(server_url, content, cause):
    with postgres.databases([("db/a.sql", content)], source=server_url) as databases:
        for may_create in (False, True):
            with pytest.raises(NotRun, match=cause):
                databases.fresh(may_create=may_create)


def test_a_command_sets_up_once_and_its_login_ends_with_it():
    urls = []

    def setup(attachment):
        urls.append(attachment.env["DATABASE_URL"])
        run(urls[-1], postgres.INVOICES)

    with postgres.databases(setup) as databases:
        databases.warm_up()
        for _ in range(2):
            assert run(databases.fresh(may_create=False).url, "SELECT count(*) FROM invoices") == [(3,)]
        [url] = urls
        with pytest.raises(Exception, match="not permitted to log in"):
            run(url, "SELECT")
