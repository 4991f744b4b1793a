"""The connection, and the tables of db/schema.sql."""

import os

from sqlalchemy import Engine, column, create_engine, make_url, table

subscriptions = table("subscriptions", column("id"), column("email"), column("status"), column("renews_on"))
invoices = table("invoices", column("id"), column("subscription_id"), column("amount"), column("status"))
reminder_queue = table("reminder_queue", column("subscription_id"), column("renews_on"))
sent_messages = table("sent_messages", column("subscription_id"), column("renews_on"))


def engine_from_environment() -> Engine:
    return create_engine(make_url(os.environ["DATABASE_URL"]).set(drivername="postgresql+psycopg"))
