"""Expected beside actual statuses, for several candidates."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from pytest_sdd.report.terminal import paint
from pytest_sdd.report.text import count, printable
from pytest_sdd.results import Status, Verdict


class Cell(Struct, frozen=True):
    expected: Status
    actual: Status
    reason: str

    @property
    def agrees(self) -> bool:
        return self.expected is self.actual


class Row(Struct, frozen=True):
    name: str
    verdict: Verdict
    cells: dict[str, Cell]

    @property
    def agrees(self) -> bool:
        return all(cell.agrees for cell in self.cells.values())


def columns_of(rows: Sequence[Row]) -> list[str]:
    return list(dict.fromkeys(check for row in rows for check in row.cells))


def differing_cells(rows: Sequence[Row]) -> list[tuple[Row, str, Cell]]:
    return [(row, check, cell) for row in rows for check, cell in row.cells.items() if not cell.agrees]


def number_of_cells(rows: Sequence[Row]) -> int:
    return sum(len(row.cells) for row in rows)


def matrix_lines(rows: Sequence[Row], *, colour: bool) -> Iterator[str]:
    widths = {check: max(len(check), len("NOT_RUN / NOT_RUN")) for check in columns_of(rows)}
    first = max(len("expected / actual"), *(len(row.name) for row in rows))
    yield printable(
        "  ".join([f"{'expected / actual':{first}}", *(f"{check:{width}}" for check, width in widths.items())])
    ).rstrip()
    for row in rows:
        cells = (_cell(row.cells.get(check), width, colour) for check, width in widths.items())
        yield "  ".join([f"{printable(row.name):{first}}", *cells]).rstrip()
    differing, total = differing_cells(rows), number_of_cells(rows)
    for row, check, cell in differing:
        yield printable(f"{row.name}: {check} is {cell.actual}, not {cell.expected}: {cell.reason}")
    yield f"{total - len(differing)} of {count(total, 'cell')} as expected."


def _cell(cell: Cell | None, width: int, colour: bool) -> str:
    if cell is None:
        return " " * width
    start = f"{cell.expected} {'/' if cell.agrees else '!'} "
    return start + paint(cell.actual, colour, width - len(start))
