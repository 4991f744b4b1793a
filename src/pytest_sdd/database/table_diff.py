"""Saying how a table differs from its earlier rows. This explains a verdict, and never decides one."""

from collections.abc import Sequence
from typing import BinaryIO

from msgspec import Struct

from pytest_sdd.database.layout import Column, Layout, as_text
from pytest_sdd.database.sql import Connection, identifier, literal

KEYS_SHOWN = 5
KEY_CHARACTERS = 200


class RowChanges(Struct, frozen=True):
    keys_equal: bool
    lines: tuple[str, ...]


def counted_rows(count: int) -> str:
    return "1 row" if count == 1 else f"{count} rows"


def column_changes(before: Layout, after: Layout) -> list[str]:
    types = {each.name: each.type for each in after.columns}
    return [
        f"column {old.name} changed type from {old.type} to {types[old.name]}"
        if old.name in types
        else f"column {old.name} was dropped or renamed"
        for old in before.columns
        if types.get(old.name) != old.type
    ]


def row_changes(session: Connection, before: Layout, after: Layout, earlier_rows: BinaryIO) -> RowChanges:
    """Load the earlier rows beside the table, and let the server compare the two."""
    columns = ", ".join(f"{identifier(each.name)} {each.type if each.binary else 'text'}" for each in before.columns)
    with session.transaction(force_rollback=True):
        session.execute(f"CREATE TEMPORARY TABLE earlier ({columns})")
        with session.cursor().copy("COPY pg_temp.earlier FROM STDIN (FORMAT binary)") as copy:
            while block := earlier_rows.read(1 << 16):
                copy.write(block)
        session.execute("ANALYZE pg_temp.earlier")
        differences = session.execute(_comparison(before, after)).fetchall()
    lines = []
    for kind, count, position, key, changed in differences:
        if position == 1:
            lines.append(f"{counted_rows(count)} {kind}")
        shown = ", ".join(f"{each.name}={value}" for each, value in zip(after.key, key, strict=True))
        lines.append(f"  {shown[:KEY_CHARACTERS]}" + (f": {', '.join(changed)}" if kind == "changed" else ""))
    return RowChanges(all(kind == "changed" for kind, *_ in differences), tuple(lines))


def _comparison(before: Layout, layout: Layout) -> str:
    """Give SQL for the first rows that were added, changed or removed."""

    def text(side: str, name: str) -> str:
        return f'{as_text(identifier(side, name))} COLLATE "C"'

    def value(side: str, column: Column) -> str:
        """Values of different types compare only as text, which is slower."""
        plain = column in before.columns and column.binary and not column.collatable
        return identifier(side, column.name) if plain else text(side, column.name)

    def differ(columns: Sequence[Column]) -> str:
        earlier, later = (", ".join(value(side, each) for each in columns) for side in "ba")
        return f"record_image_ne(ROW({earlier}), ROW({later}))"

    keys = [each.name for each in layout.key]
    same_key = " AND ".join(f"{value('b', each)} = {value('a', each)}" for each in layout.key)
    key = ", ".join(f"coalesce({text('b', name)}, {text('a', name)})" for name in keys)
    changed = ", ".join(f"CASE WHEN {differ([each])} THEN {literal(each.name)} END" for each in layout.columns)
    return f"""
        SELECT * FROM (
            SELECT kind, count(*) OVER (PARTITION BY kind),
                   row_number() OVER (PARTITION BY kind ORDER BY length(key[1]), key) AS position, key, changed
            FROM (
                SELECT CASE WHEN {text("b", keys[0])} IS NULL THEN 'added'
                            WHEN {text("a", keys[0])} IS NULL THEN 'removed' ELSE 'changed' END AS kind,
                       ARRAY[{key}] AS key, array_remove(ARRAY[{changed}], NULL) AS changed
                FROM pg_temp.earlier b FULL JOIN ({layout.select}) a ON {same_key}
                WHERE {differ(layout.columns)}
            ) pairs
        ) numbered WHERE position <= {KEYS_SHOWN} ORDER BY kind, position
    """
