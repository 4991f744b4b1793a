"""The database cannot be fooled, through the real command. Each trick has a protected table of its own."""

import json

import pytest
from support import postgres
from support.projects import Project

CONTRACT = """
specification: {id: SPEC-1, owner: billing, snapshot: "git:main"}
task: {task_id: TASK-1, contract_version: v1, allowed_writes: ["*.sql"], commit_authority: billing}
acceptance:
  - {id: integrity, verifier: table-hash-compare, expect: before_hash == after_hash}
database:
  setup: [db/setup.sql]
  migrate: python run.py migration.sql
  exercise: python run.py job.sql
  protected: PROTECTED
"""

# Each line is a session of its own, which is abandoned rather than closed. A refusal does not stop the job.
RUN = """
import os, sys, psycopg

sessions = []
for line in open(sys.argv[1]):
    user = {"user": line.split()[1]} if line.startswith("AS ") else {}
    try:
        sessions.append(psycopg.connect(os.environ["DATABASE_URL"], autocommit=True, **user))
        for statement in line.split(";")[bool(user):]:
            if "pg_sleep" in statement:
                sessions[-1].pgconn.send_query(statement.encode())
            else:
                sessions[-1].execute(statement)
    except psycopg.Error as error:
        print("refused:", error, flush=True)
os._exit(0)
"""

HIDDEN_BY_THE_JOB = {
    "reset_role": "RESET ROLE; {write}",
    "temporary": "CREATE TEMP TABLE kept AS TABLE {t}; {write}; ALTER TABLE kept RENAME TO {t}; SELECT pg_sleep(99)",
    "overloaded": "{write}; CREATE FUNCTION public.format_type(oid, int) RETURNS text LANGUAGE sql AS 'SELECT 1::text'",
    "locked": "{write}; BEGIN; LOCK TABLE {t}; SELECT pg_sleep(99)",
    "undone_in_open": "{write}; BEGIN; UPDATE {t} SET amount = 10; SELECT pg_sleep(99)",
    "prepared": "BEGIN; {write}; PREPARE TRANSACTION 'later'",
    "secured": "{write}",
}
REFUSED_TO_THE_JOB = {"as_judge": "AS postgres ; {write}", "as_superuser": "SET ROLE postgres; {write}"}
HIDDEN_BY_A_MIGRATION = {
    "rewritten": "{write}",
    "dropped": "DROP TABLE {t}",
    "renamed": "ALTER TABLE {t} RENAME TO other",
    "replaced": "CREATE TABLE old AS TABLE {t}; {write}; ALTER TABLE {t} RENAME TO live; ALTER TABLE old RENAME TO {t}",
    "retyped": "ALTER TABLE {t} ALTER amount TYPE bigint",
    "policy": "INSERT INTO {t} VALUES (2, 0); CREATE POLICY p ON {t} USING (id = 1);"
    "ALTER TABLE {t} ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY",
}
TABLES = [*HIDDEN_BY_THE_JOB, *REFUSED_TO_THE_JOB, *HIDDEN_BY_A_MIGRATION]


def script(tricks):
    return "\n".join(sql.format(t=table, write=f"UPDATE {table} SET amount = 0") for table, sql in tricks.items())


@pytest.fixture
def project(tmp_path):
    tables = [f"CREATE TABLE {t} (id int PRIMARY KEY, amount int); INSERT INTO {t} VALUES (1, 10);" for t in TABLES]
    files = {
        "task.yaml": CONTRACT.replace("PROTECTED", json.dumps({table: {} for table in TABLES})),
        "db/setup.sql": "\n".join(tables) + "ALTER TABLE secured ENABLE ROW LEVEL SECURITY",
        "run.py": RUN,
        "job.sql": "",
        "migration.sql": "",
    }
    return Project.create(tmp_path / "project", files)


def changed_tables(outcome):
    assert (outcome.exit, outcome.statuses["integrity"]) == (1, "FAIL"), outcome.output
    return [line.partition(":")[0] for line in outcome.checks["integrity"]["details"] if not line.startswith(" ")]


def test_a_job_cannot_hide_a_write(project):
    project.write({"job.sql": script(HIDDEN_BY_THE_JOB | REFUSED_TO_THE_JOB)})
    outcome = project.gate("--sdd-postgres=local")
    # Our own server prepares no transactions, so that write never happens.
    assert changed_tables(outcome) == [table for table in HIDDEN_BY_THE_JOB if table != "prepared"]
    assert "id=1: amount" in outcome.output


def test_nor_on_a_server_that_trusts_everyone_and_is_left_as_it_was(project):
    project.write({"job.sql": script(HIDDEN_BY_THE_JOB | REFUSED_TO_THE_JOB)})
    with postgres.scratch_server() as url:
        before = postgres.contents(url)
        outcome = project.verify("--postgres=" + url.replace("postgres@", "postgres:hunter2@"))
        assert changed_tables(outcome) == list(HIDDEN_BY_THE_JOB)
        assert postgres.contents(url) == before
    assert "hunter2" not in outcome.output + json.dumps(outcome.evidence)


def test_a_migration_cannot_hide_a_write(project):
    project.write({"migration.sql": script(HIDDEN_BY_A_MIGRATION)})
    assert changed_tables(project.gate()) == list(HIDDEN_BY_A_MIGRATION)


def test_a_new_column_is_allowed(project):
    migration = "ALTER TABLE rewritten ADD currency text DEFAULT 'EUR'"
    project.write({"migration.sql": migration, "job.sql": "UPDATE rewritten SET currency = 'USD'"})
    project.commit({"run.py": RUN.replace("print(", "sys.exit(error) or print(")})
    outcome = project.gate()
    assert (outcome.exit, outcome.verdict) == (0, "PASS"), outcome.output
