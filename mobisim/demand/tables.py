"""Read tables as people save them, and the numbers in their cells."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from mobisim.demand.table_files import DECIMAL_MARK, TableFile
from mobisim.errors import InputError

TOTAL = r"(grand |sub)?(totals?|sum)\W*"
GROUPED_BY_POINTS = r"-?[1-9]\d{0,2}(\.\d{3})+"


def read_table(path: Path, aliases: Mapping[str, tuple[str, ...]]) -> pd.DataFrame:
    """Return the columns that `aliases` knows, renamed to its keys.

    Headers match whatever their case, spacing and punctuation. Of two aliases that are both
    present, the earlier wins. CSV cells stay text; see `numbers`. The index holds each row's line
    in a CSV file, or its number in a Parquet file; see `where`.

    Empty rows are left out, as are those that the first of the columns calls a total.
    """
    spellings = {name: (name, *others) for name, others in aliases.items()}
    table = TableFile(path, spellings).read().dropna(how="all")
    for name in table.iloc[:, :1].select_dtypes(exclude="number"):
        table = table[~text_of(table, name).str.fullmatch(TOTAL, case=False, na=False)]
    return table


def where(table: pd.DataFrame, path: Path, row: int) -> str:
    """Name the place of a table's `row`-th row in its file."""
    return f"{path}, {table.index.name} {table.index[row]}"


def refuse(table: pd.DataFrame, path: Path, faulty: np.ndarray, column: str, remedy: str) -> None:
    """Raise for the first `faulty` cell of a column, if there is one."""
    if faulty.any():
        row = int(faulty.argmax())
        cell = table[column].iloc[row] if column in table else None
        shown = "empty" if pd.isna(cell) else f"'{cell}'"
        raise InputError(f"{where(table, path, row)}: {column} is {shown}. {remedy}")


def is_blank(table: pd.DataFrame, name: str) -> np.ndarray:
    """Mark the rows that leave a column empty, or hold only a dash; all, if it is absent."""
    if name not in table:
        return np.ones(len(table), dtype=bool)
    if pd.api.types.is_numeric_dtype(table[name]):
        return table[name].isna().to_numpy()
    return table[name].astype("string").str.strip(" -").fillna("").eq("").to_numpy(dtype=bool)


def text_of(table: pd.DataFrame, name: str) -> pd.Series:
    """Return a column as trimmed text, missing where it is blank or absent."""
    column = table.get(name, pd.Series(index=table.index)).astype("string").str.strip()
    return column.mask(is_blank(table, name))


def checked_numbers(
    table: pd.DataFrame, path: Path, name: str, *, least: float = -np.inf, optional: bool = False
) -> np.ndarray:
    """Return a column that must hold numbers from `least` up; NaN where `optional` and blank."""
    values = np.full(len(table), np.nan)
    if name in table:
        values = numbers(table[name], path, below_thousand=name in ("lon", "lat"))
    faulty = ~(values >= least) & ~(optional & is_blank(table, name))
    remedy = "Give a number" + ("." if least == -np.inf else f", {least:g} or more.")
    refuse(table, path, faulty, name, remedy)
    return values


def require(table: pd.DataFrame, path: Path, names: Iterable[str], expected: str) -> None:
    """Raise unless `table` has all the columns `names`."""
    if missing := [name for name in names if name not in table]:
        raise InputError(f"{path}: no column for {', '.join(missing)}. Expected {expected}.")


def numbers(column: pd.Series, path: Path, *, below_thousand: bool = False) -> np.ndarray:
    """Return a column as floats, NaN where a cell is not a finite number.

    A comma or a point may mark decimals or thousands. `below_thousand` rules out the second.
    """
    if not pd.api.types.is_numeric_dtype(column):
        text = column.astype("string").str.replace(
            "[ \t\r\n\u00a0\u2009\u202f$€£°']", "", regex=True
        )
        text = text.str.replace("\u2212", "-")
        mark = "." if below_thousand else column.attrs.get(DECIMAL_MARK, ".")
        with_comma = text[text.str.contains(",", regex=False, na=False)]
        if len(with_comma):
            text = _settle_commas(text, with_comma, path, below_thousand)
        elif mark != ".":
            text = _settle_points(text, path, mark)
        column = pd.to_numeric(text, errors="coerce")
    values = column.to_numpy(dtype=np.float64, na_value=np.nan)
    return np.where(np.isfinite(values), values, np.nan)


def _settle_commas(
    text: pd.Series, with_comma: pd.Series, path: Path, below_thousand: bool
) -> pd.Series:
    if with_comma.str.fullmatch(r"-?\d{1,3}((,\d{3})+\.\d+|(,\d{3}){2,})").any():
        return text.str.replace(",", "")
    if not below_thousand and with_comma.str.fullmatch(r"-?[1-9]\d{0,2},\d{3}").all():
        raise _ambiguous(path, "comma", with_comma)
    if not below_thousand:
        text = _ungrouped(text)
    return text.str.replace(r"\.(?=.*,)", "", regex=True).str.replace(",", ".")


def _settle_points(text: pd.Series, path: Path, mark: str | None) -> pd.Series:
    with_point = text[text.str.contains(".", regex=False, na=False)]
    if not len(with_point) or not with_point.str.fullmatch(GROUPED_BY_POINTS).all():
        return text
    if mark is None:
        raise _ambiguous(path, "point", with_point)
    return _ungrouped(text)


def _ungrouped(text: pd.Series) -> pd.Series:
    return text.mask(text.str.fullmatch(GROUPED_BY_POINTS, na=False), text.str.replace(".", ""))


def _ambiguous(path: Path, sign: str, cells: pd.Series) -> InputError:
    return InputError(
        f"{path}: in the column for {cells.name}, the {sign} of '{cells.iloc[0]}' could mark "
        "decimals or thousands. Write numbers like 1234.5 or 1.2340."
    )
