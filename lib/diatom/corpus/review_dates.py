"""The dates of a table of reviews: parsed, or left out with the question that would settle them."""

from datetime import datetime

import pandas as pd

from diatom.corpus import dates, labels
from diatom.corpus.merging import format_row_location
from diatom.corpus.tables import Table
from diatom.errors import DiatomError

_ORDER_REMEDY = "Say which (mdy is month first) with the option date_order, as in {}."
_EXPORT_DATE_REMEDY = "Give the date of the export with the option export_date, as in 2024-12-31."


def parse_export_date(export_date: str | datetime | None) -> datetime | None:
    if not export_date:
        return None
    try:
        return datetime.fromisoformat(str(export_date)).replace(tzinfo=None)
    except ValueError:
        raise DiatomError(
            f"export_date={export_date!r} is not a date. Write it as 2024-12-31."
        ) from None


def convert_dates(
    table: Table, order: str | None, export_date: datetime | None, is_required: bool
) -> None:
    """Convert `table.rows["date"]` to datetime64.

    If the column is ambiguous or has no date, raise if `is_required`, and otherwise drop it.
    """
    cells, column_name = table.rows.pop("date"), table.columns["date"]
    subject = f"{table.name}: the column {column_name!r}"
    parsed = dates.parse(cells, order, _find_typed_dates(table, column_name))
    if (values := parsed.values) is None:
        cause, remedy = f"{subject} {parsed.ambiguity}", _ORDER_REMEDY.format(parsed.likely_order)
    else:
        if parsed.swapped_count:
            table.notes.append(
                f"{subject} has dates whose day and month a spreadsheet swapped. They are swapped "
                f"back ({parsed.swapped_count:,})."
            )
        unparsed = cells[values.isna()].dropna()
        if export_date:
            values = values.fillna(dates.parse_relative_dates(unparsed, export_date))
            unparsed = cells[values.isna()].dropna()
        unparsed = unparsed[~unparsed.map(labels.is_gap).astype(bool)]
        relative = unparsed[unparsed.map(dates.is_relative_date).astype(bool)]
        remedy = _EXPORT_DATE_REMEDY if len(relative) and not export_date else ""
        if values.notna().any():
            table.rows["date"] = values
            if len(unparsed):
                location = format_row_location(table.name, unparsed.index[0])
                table.notes.append(
                    f"{table.name}: cells of the column {column_name!r} that give no day or month "
                    f"are left empty ({len(unparsed):,}), such as {unparsed.iloc[0][:40]!r} in "
                    f"{location.removeprefix(f'{table.name}, ')}. {remedy}".strip()
                )
            return
        if remedy:
            cause = f"{subject} has relative dates, such as {relative.iloc[0][:40]!r}"
        else:
            cause = f"{table.name}: no cell of the column {column_name!r} is a date"
            cause += f" in the order {order}" if order else ""
            remedy = "Write them as 2024-12-31, or do without with the option columns, as in date=."
    if is_required:
        raise DiatomError(f"{cause}. {remedy}")
    table.notes.append(f"{cause}, so the dates are left out. {remedy}")
    del table.columns["date"]


def _find_typed_dates(table: Table, column_name: str) -> pd.Series | None:
    """Return a mask of the cells that a spreadsheet stored as dates, if others are text."""
    for column in table.used:
        if column.name == column_name and column.cells.dtype == object:
            return pd.Series([isinstance(cell, datetime) for cell in column.cells])
    return None
