"""Tables as JSON and spreadsheets want them."""

from pathlib import Path
from typing import Any

import pandas as pd

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def with_nulls(table: pd.DataFrame) -> pd.DataFrame:
    """Return `table` with Python's own values, and None for NaN, as JSON wants them."""
    return table.astype(object).where(table.notna(), None)


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Write `table`, with an apostrophe before text that a spreadsheet would take for a formula."""
    texts = table.select_dtypes(exclude=["number", "bool"])
    safe = table.assign(**{column: texts[column].map(_as_text) for column in texts})
    safe.rename(columns=_as_text).to_csv(path, index=False)


def _as_text(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(FORMULA_STARTS) else cell
