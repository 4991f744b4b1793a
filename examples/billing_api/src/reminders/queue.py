"""Putting reminders in the queue."""

from datetime import date

from billing.database import reminder_queue
from sqlalchemy import Connection
from sqlalchemy.dialects.postgresql import insert

from reminders.selection import Renewal, due_renewals


def enqueue_due(db: Connection, today: date) -> None:
    for renewal in due_renewals(db, today):
        enqueue(db, renewal)


def enqueue(db: Connection, renewal: Renewal) -> None:
    row = {"subscription_id": renewal.subscription_id, "renews_on": renewal.renews_on}
    db.execute(insert(reminder_queue).values(row).on_conflict_do_nothing())
