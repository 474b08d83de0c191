"""Read-only tables for policies' views."""

import numpy as np

from mobisim.compiled import read_only


class Column:
    """Gathers a column only if the policy asks for it."""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, table: "Table", owner: type) -> np.ndarray:
        column = table._records[self.name]
        column = column.copy() if table._rows is None else column[table._rows]
        table.__dict__[self.name] = read_only(column)
        return column


class Table:
    """Some rows of a record array, or all of them if `rows` is None."""

    def __init__(self, records: np.ndarray, rows: np.ndarray | None, count: int) -> None:
        self._records, self._rows, self._count = records, rows, count

    def __len__(self) -> int:
        return self._count
