"""Handing the queue to the mail gateway."""

import json
import socket
from collections.abc import Callable

from billing.database import reminder_queue, sent_messages, subscriptions
from sqlalchemy import Connection, insert, select

Message = dict[str, str]


def deliver_queued(db: Connection, send: Callable[[Message], None]) -> None:
    unsent = select(reminder_queue).except_(select(sent_messages))
    for queued in db.execute(unsent).all():
        email = db.scalar(select(subscriptions.c.email).where(subscriptions.c.id == queued.subscription_id))
        send({"to": email, "subject": f"Your subscription renews on {queued.renews_on}"})
        db.execute(insert(sent_messages).values(queued._asdict()))


def send_to_gateway(socket_path: str, message: Message) -> None:
    with socket.socket(socket.AF_UNIX) as gateway:
        gateway.connect(socket_path)
        gateway.sendall(json.dumps(message).encode() + b"\n")
