"""Who is due a reminder."""

from dataclasses import dataclass
from datetime import date, timedelta

from billing.database import sent_messages, subscriptions
from sqlalchemy import Connection, exists, select

NOTICE = timedelta(days=7)


@dataclass(frozen=True)
class Renewal:
    subscription_id: int
    renews_on: date


def due_renewals(db: Connection, today: date) -> list[Renewal]:
    reminded = exists().where(
        sent_messages.c.subscription_id == subscriptions.c.id,
        sent_messages.c.renews_on == subscriptions.c.renews_on,
    )
    due = (
        select(subscriptions.c.id, subscriptions.c.renews_on)
        .where(subscriptions.c.renews_on.between(today, today + NOTICE))
        .where(~reminded)
        .order_by(subscriptions.c.id)
    )
    return [Renewal(*row) for row in db.execute(due)]
