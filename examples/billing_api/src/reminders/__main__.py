"""The nightly job: queue the reminders that are due and, given a mail gateway, send them."""

import argparse
from datetime import date
from functools import partial

from billing.database import engine_from_environment

from reminders.delivery import deliver_queued, send_to_gateway
from reminders.queue import enqueue_due


def main() -> None:
    parser = argparse.ArgumentParser(prog="reminders", description=__doc__)
    parser.add_argument("--today", type=date.fromisoformat, default=date.today())
    parser.add_argument("--gateway", metavar="SOCKET")
    arguments = parser.parse_args()
    engine = engine_from_environment()
    with engine.begin() as db:
        enqueue_due(db, arguments.today)
    if arguments.gateway:
        with engine.begin() as db:
            deliver_queued(db, partial(send_to_gateway, arguments.gateway))


if __name__ == "__main__":
    main()
