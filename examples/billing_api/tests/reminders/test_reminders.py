from datetime import date, timedelta

import pytest
from billing.database import reminder_queue
from reminders.delivery import deliver_queued
from reminders.queue import enqueue_due
from sqlalchemy import select

TODAY = date(2030, 3, 1)


def queued(db):
    return db.scalars(select(reminder_queue.c.subscription_id)).all()


@pytest.mark.parametrize("status", ["active", "past_due"])
def test_a_renewal_in_seven_days_is_queued(db, subscribe, status):
    subscription = subscribe(TODAY + timedelta(days=7), status)
    enqueue_due(db, TODAY)
    assert queued(db) == [subscription]


@pytest.mark.parametrize("days", [-1, 8])
def test_other_renewals_are_left_alone(db, subscribe, days):
    subscribe(TODAY + timedelta(days=days))
    enqueue_due(db, TODAY)
    assert queued(db) == []


def test_a_second_run_queues_nothing_more(db, subscribe):
    subscription = subscribe(TODAY)
    enqueue_due(db, TODAY)
    enqueue_due(db, TODAY)
    assert queued(db) == [subscription]


def test_a_reminder_is_sent_once(db, subscribe):
    subscribe(TODAY)
    sent = []
    for _ in range(2):
        enqueue_due(db, TODAY)
        deliver_queued(db, sent.append)
    assert sent == [{"to": "customer@example.com", "subject": "Your subscription renews on 2030-03-01"}]
