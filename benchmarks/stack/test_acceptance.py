"""The example's sealed check and table hash, written by hand: the same five runs of the job as the gate makes."""

import contextlib
import json
import os
import socket
import subprocess

import psycopg
import pytest

JOB = ["python", "-m", "reminders", "--today", "2030-03-01"]
CANCEL = "UPDATE subscriptions SET status = 'cancelled' WHERE id = 1"
BLOCKED = "SELECT count(*) FROM pg_stat_activity WHERE pg_blocking_pids(pid) <> '{}'"
HOLD_AT_COMMIT = """
    CREATE FUNCTION hold() RETURNS trigger
        AS 'BEGIN PERFORM pg_advisory_xact_lock(1); RETURN NULL; END' LANGUAGE plpgsql;
    CREATE CONSTRAINT TRIGGER hold AFTER INSERT ON reminder_queue
        INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION hold()
"""
HASH = """
    SELECT md5(string_agg((id, subscription_id, amount, currency, status, issued_at, paid_at)::text, '' ORDER BY id))
    FROM invoices
"""


def start(url, *more):
    return subprocess.Popen([*JOB, *more], env=os.environ | {"DATABASE_URL": url, "PYTHONPATH": "src"})


@pytest.mark.parametrize("schedule", ["in flight", "at write", "at commit"])
def test_a_cancellation_wins_the_race(url, schedule):
    with psycopg.connect(url) as holder, psycopg.connect(url, autocommit=True) as other:
        if schedule == "at commit":
            other.execute(HOLD_AT_COMMIT)
        holder.execute("SELECT pg_advisory_xact_lock(1)" if schedule == "at commit" else "LOCK TABLE reminder_queue")
        cancelled = schedule == "in flight" and holder.execute(CANCEL)
        job = start(url)
        while job.poll() is None and not other.execute(BLOCKED).fetchone()[0]:
            other.execute("SELECT pg_sleep(0.005)")
        other.execute("SET lock_timeout = 1")
        with contextlib.suppress(psycopg.errors.LockNotAvailable):
            cancelled = cancelled or other.execute(CANCEL)
        holder.commit()
        assert job.wait() == 0
        assert not (cancelled and other.execute("SELECT 1 FROM reminder_queue WHERE subscription_id = 1").fetchone())


def test_only_the_right_customers_are_reminded(url, tmp_path):
    with socket.socket(socket.AF_UNIX) as gateway:
        gateway.bind(str(tmp_path / "s"))
        gateway.listen()
        assert start(url, "--gateway", str(tmp_path / "s")).wait() == 0
        gateway.setblocking(False)
        sent = set()
        with contextlib.suppress(BlockingIOError):
            while True:
                sent |= {json.loads(line)["to"] for line in gateway.accept()[0].makefile()}
    assert sent == {"active@example.com", "past-due@example.com"}


def test_invoices_are_unchanged(url, postgresql):
    before = postgresql.execute(HASH).fetchone()
    assert start(url).wait() == 0
    assert postgresql.execute(HASH).fetchone() == before
