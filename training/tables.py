"""Reads a CSV table as spreadsheets and people write one."""

import csv
import io
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from edge.errors import EdgeError
from edge.files import read_text

MAX_TABLE_MB = 200
_HEADER_WITHIN_LINES = 30
_GROUPED_DIGITS = re.compile(r"[1-9]\d{0,2},\d{3}")


class OtherTableError(EdgeError):
    """The table is about something else."""


@dataclass(frozen=True)
class Row:
    where: str
    """The file and line, for messages."""
    cells: dict[str, str]

    def fault(self, problem: str) -> EdgeError:
        return EdgeError(f"{self.where}: {problem}.")

    def text(self, column: str) -> str:
        if not self.cells.get(column):
            raise self.fault(f"{column} is empty")
        return self.cells[column]

    def number(self, column: str, text: str | None = None) -> float:
        """With a decimal point or comma. `text` is a part of the cell to read in place of the whole."""
        text = self.text(column) if text is None else text
        if _GROUPED_DIGITS.fullmatch(text):
            raise self.fault(f"{column} is {text}, which could be thousands or decimals. Use a point, and no separator")
        try:
            value = float(text.replace(",", "."))
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise self.fault(f"{column} is {self.cells[column][:40]!r}, which is not a number")
        return value


def read_table(path: Path, required: Mapping[str, Sequence[str]], optional: Mapping[str, Sequence[str]]) -> list[Row]:
    """Each mapping gives a column's other headings. Lines above the header, and empty ones, are skipped."""
    text = read_text(path, MAX_TABLE_MB)
    headings = {_bare(other): name for name, others in {**optional, **required}.items() for other in (name, *others)}
    try:
        for delimiter in ",;\t|":
            reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
            for _, cells in zip(range(_HEADER_WITHIN_LINES), reader, strict=False):
                names = [headings.get(_bare(cell)) for cell in cells]
                if set(names) >= set(required):
                    return _rows(path, names, [(reader.line_num, cells) for cells in reader], headings)
    except csv.Error as error:
        raise EdgeError(f"{path} is not a CSV table: {error}.") from error
    raise OtherTableError(f"{path} has no header row with the columns {', '.join(required)}.")


def _rows(
    path: Path, names: list[str | None], lines: list[tuple[int, list[str]]], headings: dict[str, str]
) -> list[Row]:
    if twice := next((name for name in names if name and names.count(name) > 1), None):
        raise EdgeError(f"{path} has two columns that could be {twice}. Rename or remove one.")
    rows = []
    for line, cells in lines:
        row = Row(
            f"{path}, line {line}", {name: cell.strip() for name, cell in zip(names, cells, strict=False) if name}
        )
        is_header = all(headings.get(_bare(cell)) == name for name, cell in row.cells.items())
        is_comment = cells and cells[0].startswith("#") and sum(map(bool, row.cells.values())) < 3
        if not any(row.cells.values()) or is_header or is_comment:
            continue
        if any(cell.strip() for cell in cells[len(names) :]):
            raise row.fault("it has more cells than the header. Put quotes around a value that holds the separator")
        rows.append(row)
    return rows


def _bare(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading).casefold()
