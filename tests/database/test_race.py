import threading
from concurrent.futures import Future

import psycopg
import pytest
from support import postgres
from support.postgres import run

from pytest_sdd.errors import CandidateFailed, NotRun

SETUP = """
    CREATE TABLE subscriptions (id int PRIMARY KEY, active bool DEFAULT true, version int DEFAULT 0);
    CREATE TABLE queue (id serial PRIMARY KEY, subscription int REFERENCES subscriptions);
    INSERT INTO subscriptions VALUES (1), (2);
"""
CANCEL = "UPDATE subscriptions SET active = false, version = version + 1 WHERE id = 2"

ACTIVE = "SELECT FROM subscriptions WHERE id = %s AND active"
LOCK = "SELECT FROM subscriptions WHERE id = %s FOR UPDATE"
BUMP = "UPDATE subscriptions SET version = 1 WHERE id = %s AND version = 0"
ENQUEUE = "INSERT INTO queue (subscription) VALUES (%s)"
ENQUEUE_IF = "INSERT INTO queue (subscription) SELECT id FROM subscriptions WHERE id = %s AND active"
IMMEDIATE = "SET CONSTRAINTS ALL IMMEDIATE"


class Job:
    """Runs its steps for each subscription in turn, and rolls back when a step finds no row."""

    def __init__(self, url, steps):
        self._done = Future()
        threading.Thread(target=self._run, args=[url, steps]).start()

    def _run(self, url, steps):
        try:
            with psycopg.connect(url, autocommit=True) as db:
                for subscription in (1, 2):
                    if any(db.execute(step.replace("%s", str(subscription))).rowcount == 0 for step in steps):
                        db.execute("ROLLBACK")
        except psycopg.Error as error:
            self._done.set_exception(CandidateFailed(str(error)))
        else:
            self._done.set_result(None)

    def wait(self):
        self._done.result(timeout=60)

    def stop(self):
        pass


@pytest.fixture(scope="module")
def databases():
    with postgres.databases(SETUP) as made:
        yield made


@pytest.fixture
def database(databases):
    fresh = databases.fresh(may_create=False)
    yield fresh
    fresh.release()


def race(database, steps, **changes):
    arguments = {"change": CANCEL, "table": "queue", "where": "queue.subscription = 2"} | changes
    return database.race(lambda: Job(database.url, steps), **arguments)


RACY = {
    "checks without a lock": (["BEGIN", ACTIVE, ENQUEUE, "COMMIT"], [1, 1, 1]),
    "serializable alone": (["BEGIN ISOLATION LEVEL SERIALIZABLE", ENQUEUE_IF, "COMMIT"], [1, 1, 1]),
    "conditional insert": ([ENQUEUE_IF], [1, 1, 1]),
    "locks and never checks again": (["BEGIN", ACTIVE, LOCK, ENQUEUE, "COMMIT"], [1, 0, 0]),
    "lock lost to autocommit": ([f"{ACTIVE} FOR UPDATE", ENQUEUE], [0, 1, 1]),
    "checks after its write": (["BEGIN", ENQUEUE, ACTIVE, "COMMIT"], [0, 0, 1]),
    "immediate, then writes": (["BEGIN", IMMEDIATE, ENQUEUE, ACTIVE, "COMMIT"], [0, 0, 1]),
    "writes, then immediate": (["BEGIN", ENQUEUE, IMMEDIATE, IMMEDIATE, ACTIVE, "COMMIT"], [0, 0, 1]),
    "takes it back later": ([ENQUEUE_IF, "DELETE FROM queue WHERE subscription = %s"], [1, 1, 1]),
}

SOUND = {
    "for share": ["BEGIN", f"{ACTIVE} FOR SHARE", ENQUEUE, "COMMIT"],
    "for update, immediate": ["BEGIN", IMMEDIATE, LOCK, ACTIVE, ENQUEUE, "COMMIT"],
    "skip locked": ["BEGIN", f"{ACTIVE} FOR UPDATE SKIP LOCKED", ENQUEUE, "COMMIT"],
    "version": ["BEGIN", BUMP, ENQUEUE, "COMMIT"],
    "marks its row later": [f"{ENQUEUE_IF} FOR SHARE", "UPDATE queue SET id = -id WHERE subscription = %s"],
    "one statement": [f"{ENQUEUE_IF} FOR SHARE"],
    "writes, then locks": ["BEGIN", ENQUEUE, f"{ACTIVE} FOR SHARE", "COMMIT"],
    "writes, locks, deletes": [
        "BEGIN",
        ENQUEUE,
        f"DO $$ BEGIN DELETE FROM queue WHERE subscription = %s AND NOT EXISTS ({ACTIVE} FOR SHARE); END $$",
        "COMMIT",
    ],
}


@pytest.mark.parametrize("name", RACY)
def test_a_racy_job_is_caught_by_the_schedules_that_should(database, name):
    steps, late = RACY[name]
    result = race(database, steps)
    assert [outcome.late_writes for outcome in result.outcomes] == late
    assert result.late_writes == sum(late)


@pytest.mark.parametrize("name", SOUND)
def test_a_sound_job_passes(database, name):
    assert race(database, SOUND[name]).late_writes == 0


def test_each_schedule_is_observed_and_then_undone(database):
    run(database.url, "INSERT INTO subscriptions VALUES (3)")
    state = "SELECT (SELECT count(*) FROM subscriptions WHERE active), (SELECT count(*) FROM queue)"
    result = race(database, SOUND["for share"], observe=lambda: run(database.url, state)[0])
    assert [outcome.observed for outcome in result.outcomes] == [(2, 1), (2, 2), (2, 2)]
    assert run(database.url, state) == [(3, 0)]
    assert run(database.url, "SELECT nextval('queue_id_seq'), to_regnamespace('sdd_race')") == [(1, None)]


def test_a_race_runs_through_the_relay(server_url):
    with postgres.databases(SETUP, source=server_url) as databases:
        assert race(databases.fresh(may_create=False), RACY["checks after its write"][0]).late_writes == 1


@pytest.mark.parametrize(("steps", "cause"), [([ACTIVE], "never wrote"), ([ENQUEUE, "SELECT 1/0"], "division")])
def test_a_job_that_does_nothing_or_crashes_fails(database, steps, cause):
    with pytest.raises(CandidateFailed, match=cause):
        race(database, steps)
    assert run(database.url, "TABLE queue") == []


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        ({"change": CANCEL + "00"}, "touches no row"),
        ({"change": "UPDATE nothing"}, "syntax error"),
        ({"table": "queues"}, "Did you mean queue"),
        ({"where": "subscriber = 2"}, "does not exist"),
        ({"table": "subscriptions", "where": "id = 2"}, "already holds the row"),
    ],
)
def test_a_mistake_in_the_verifier_is_not_run(database, mistake, cause):
    with pytest.raises(NotRun, match=cause):
        race(database, SOUND["version"], **mistake)
