"""Which columns of a table are hashed, in which form, and in which order its rows come."""

from collections.abc import Collection
from difflib import get_close_matches

from msgspec import Struct
from msgspec.structs import replace

from pytest_sdd.database.sql import Connection, identifier
from pytest_sdd.errors import NotRun

_TABLES = r"""
SELECT c.oid, nspname, relname, quote_ident(nspname), quote_ident(relname)
FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
WHERE relkind IN ('r', 'p') AND nspname NOT LIKE 'pg\_%' AND nspname <> 'information_schema'
"""

_COLUMNS = """
SELECT attname, format_type(atttypid, atttypmod), attcollation <> 0,
       t.typnamespace = 'pg_catalog'::regnamespace AND t.typsend <> 0 AND coalesce(element.typsend <> 0, true),
       (SELECT array_position(conkey, attnum) FROM pg_constraint WHERE conrelid = attrelid AND contype = 'p')
FROM pg_attribute JOIN pg_type t ON t.oid = atttypid LEFT JOIN pg_type element ON element.oid = t.typelem
WHERE attrelid = %s AND attnum > 0 AND NOT attisdropped ORDER BY attnum
"""


class Column(Struct, frozen=True):
    name: str
    type: str
    collatable: bool
    binary: bool
    """Built-in types are read in binary. Others may have no binary form, or one that holds object ids."""
    key_position: int | None

    @property
    def value(self) -> str:
        return identifier(self.name) if self.binary else as_text(identifier(self.name))

    @property
    def order(self) -> str:
        return self.value + (' COLLATE "C"' if self.collatable or not self.binary else "")


class Layout(Struct, frozen=True):
    oid: int
    schema: str
    name: str
    columns: tuple[Column, ...]

    @property
    def table(self) -> str:
        return identifier(self.schema, self.name)

    @property
    def key(self) -> list[Column]:
        return sorted((each for each in self.columns if each.key_position), key=lambda each: each.key_position or 0)

    @property
    def select(self) -> str:
        values = ", ".join(f"{each.value} AS {identifier(each.name)}" for each in self.columns)
        return f"SELECT {values} FROM {self.table}"


def as_text(value: str) -> str:
    """Give SQL for a value's text. A cast would not do, since the owner of a type can redefine its casts."""
    return f"(CASE WHEN num_nulls({value}) = 0 THEN concat({value}) END)"


def find_table(session: Connection, wanted: str) -> tuple[int, str, str]:
    """Find a table by `name` or `schema.name`, spelt as it is stored or as SQL quotes it."""
    tables = session.execute(_TABLES).fetchall()
    found = [
        (oid, schema, name)
        for oid, schema, name, quoted_schema, quoted in tables
        if wanted in (name, quoted, f"{schema}.{name}", f"{quoted_schema}.{quoted}")
    ]
    if len(found) > 1:
        names = " or ".join(sorted(f"{schema}.{name}" for _, schema, name in found))
        raise NotRun(f"Several schemas hold a table {wanted}.", f"Write {names}.")
    if not found:
        nearest = _nearest(wanted, [row[2] for row in tables])
        raise NotRun(f"The table {wanted} does not exist.", nearest or "Create it in `database.setup`.")
    return found[0]


def find_layout(session: Connection, wanted: str, exclude: Collection[str]) -> Layout:
    oid, schema, name = find_table(session, wanted)
    columns = _columns(session, oid)
    if not any(each.key_position for each in columns.values()):
        raise NotRun(f"The table {wanted} has no primary key.", "Give it one: rows are compared in key order.")
    for excluded in exclude:
        if excluded not in columns:
            nearest = _nearest(excluded, columns)
            raise NotRun(f"The excluded column {excluded} does not exist in {wanted}.", nearest or "Remove it.")
        if columns[excluded].key_position:
            raise NotRun(f"The excluded column {excluded} is in the primary key of {wanted}.", "Do not exclude it.")
    return Layout(oid, schema, name, tuple(each for each in columns.values() if each.name not in exclude))


def layout_now(session: Connection, earlier: Layout) -> Layout | None:
    """Give what remains of the earlier columns in the table that now has that name, ordered by the earlier key."""
    for oid, schema, name, *_ in session.execute(_TABLES).fetchall():
        if (schema, name) == (earlier.schema, earlier.name):
            now = _columns(session, oid)
            kept = [replace(now[old.name], key_position=old.key_position) for old in earlier.columns if old.name in now]
            return Layout(oid, schema, name, tuple(kept))
    return None


def _columns(session: Connection, oid: int) -> dict[str, Column]:
    return {row[0]: Column(*row) for row in session.execute(_COLUMNS, [oid])}


def _nearest(wanted: str, names: Collection[str]) -> str:
    return "".join(f"Did you mean {name}?" for name in get_close_matches(wanted, names, n=1))
