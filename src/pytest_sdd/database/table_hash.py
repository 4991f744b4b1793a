"""Hashing a table as a stream, in flat memory."""

import hashlib
import selectors
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

from msgspec import Struct
lazy from psycopg import errors, pq

from pytest_sdd.database.layout import Layout
from pytest_sdd.database.sql import Connection
from pytest_sdd.digest import canonical_json

# With `row_security=off`, a policy that would hide a row raises an error. The rest fixes names and text forms.
READING_OPTIONS = (
    "-c row_security=off -c search_path=pg_catalog,pg_temp -c default_transaction_read_only=off "
    "-c quote_all_identifiers=off -c TimeZone=UTC -c DateStyle=ISO,YMD -c IntervalStyle=postgres "
    "-c extra_float_digits=3 -c bytea_output=hex -c lc_monetary=C -c work_mem=32MB -c jit=off"
)
# An index or a constraint is as truthful as the functions in it, which a migration can redefine.
WITHOUT_INDEXES = (
    " -c enable_indexscan=off -c enable_indexonlyscan=off -c enable_bitmapscan=off"
    " -c enable_seqscan=on -c enable_sort=on -c constraint_exclusion=off"
)


class TableHash(Struct, frozen=True):
    digest: str
    rows: int


@contextmanager
def snapshot(session: Connection) -> Iterator[None]:
    """Read all tables as of one moment."""
    with session.transaction():
        session.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
        yield


def hash_table(session: Connection, layout: Layout, keep: BinaryIO | None = None) -> TableHash:
    """Hash the columns' names and types, then the rows in key order. `keep` receives the rows, as binary COPY."""
    digest = hashlib.sha256(canonical_json([(each.name, each.type) for each in layout.columns]))
    order = ", ".join(each.order for each in layout.key)
    begun = session.pgconn.exec_(f"COPY ({layout.select} ORDER BY {order}) TO STDOUT (FORMAT binary)".encode())
    if begun.status != pq.ExecStatus.COPY_OUT:
        raise errors.error_from_result(begun)
    for block in _blocks(session):
        digest.update(block)
        if keep:
            keep.write(block)
    # The stream also ends when the server fails, so only its last word shows that every row came.
    [result, *_] = list(iter(session.pgconn.get_result, None))
    if result.status != pq.ExecStatus.COMMAND_OK:
        raise errors.error_from_result(result)
    return TableHash(f"sha256:{digest.hexdigest()}", result.command_tuples or 0)


def _blocks(session: Connection) -> Iterator[bytearray]:
    """Give the rows of a COPY that has begun, joined as they arrive. psycopg's own reader costs more for each row."""
    connection = session.pgconn
    next_row = connection.get_copy_data
    with selectors.DefaultSelector() as selector:
        selector.register(connection.socket, selectors.EVENT_READ)
        while True:
            block = bytearray()
            size, row = next_row(1)
            while size > 0:
                block += row
                size, row = next_row(1)
            yield block
            if size < 0:
                return
            selector.select()
            connection.consume_input()
