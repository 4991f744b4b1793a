"""The sealed verifier. It is read from the trusted branch, and the candidate's copy of the project omits it."""

import pytest
from sqlalchemy import text

JOB = "PYTHONPATH=src python -m reminders --today 2030-03-01"

SENT = text("SELECT subscription_id, renews_on, sent_at FROM sent_messages")
QUEUED = text("SELECT status FROM reminder_queue JOIN subscriptions ON id = subscription_id")


@pytest.fixture
def reminder_contract_v4(sdd_candidate, sdd_database, sdd_outbox):
    def rows(query):
        with sdd_database.engine.connect() as db:
            return db.execute(query).all()

    # A customer cancels after the job has chosen them, and before it has committed their reminder.
    race = sdd_database.race(
        lambda: sdd_candidate.start(JOB),
        change="UPDATE subscriptions SET status = 'cancelled' WHERE id = 1",
        table="reminder_queue",
        where="subscription_id = 1",
    )

    sent_before = rows(SENT)
    sdd_candidate.run(f'{JOB} --gateway "$SDD_OUTBOX"')
    queued = [row.status for row in rows(QUEUED)]

    # Reminding nobody, or erasing the history, would also give a count of zero.
    assert {"active", "past_due"} <= set(queued)
    assert {"active@example.com", "past-due@example.com"} <= {message["to"] for message in sdd_outbox.messages}
    assert set(sent_before) <= set(rows(SENT))
    return {"enqueued_count": queued.count("cancelled") + race.late_writes}
