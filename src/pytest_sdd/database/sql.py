"""Writing names and values into statements, and reporting what PostgreSQL refuses."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

lazy import psycopg
lazy from psycopg.sql import Identifier, Literal

from pytest_sdd.errors import NotRun

type Connection = psycopg.Connection[tuple[Any, ...]]


def identifier(*parts: str) -> str:
    return Identifier(*parts).as_string()


def literal(text: str) -> str:
    return Literal(text).as_string()


def scalar(connection: Connection, query: str, *parameters: object) -> Any:
    """Give the first value of the first row, or None if there is no row."""
    row = connection.execute(query, parameters or None).fetchone()
    return row[0] if row else None


def column(connection: Connection, query: str, *parameters: object) -> list[Any]:
    return [row[0] for row in connection.execute(query, parameters or None)]


@contextmanager
def needed_to(purpose: str, next_step: str = "") -> Iterator[None]:
    """Turn a fault of the server or the disk into NotRun."""
    try:
        yield
    except Exception as error:
        if not isinstance(error, psycopg.Error | OSError):
            raise
        raise NotRun(f"Could not {purpose}: {first_line(error)}.", next_step) from error


def first_line(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
