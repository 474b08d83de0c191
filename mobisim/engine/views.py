"""Read-only tables for policies' views."""

from typing import Any

import numpy as np

from mobisim.compiled import read_only


class ReadOnly:
    """Refuses assignment, since the engine trusts a view. Constructors fill `vars(self)`."""

    def __setattr__(self, name: str, value: object) -> None:
        if name != "rng":
            raise AttributeError(f"a view is read-only, so {name} cannot be set")
        vars(self)[name] = value


class Column:
    """Gathers a column only if the policy asks for it."""

    def __init__(self, *, extra: bool = False) -> None:
        self.extra = extra

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, table: "Table", owner: type) -> np.ndarray:
        column = (table._extras if self.extra else table._records)[self.name]
        column = column.copy() if table._rows is None else column[table._rows]
        table.__dict__[self.name] = read_only(column)
        return column


class Table(ReadOnly):
    """Some rows of a record array, or all of them if `rows` is None, and of any `extras`."""

    _records: np.ndarray
    _rows: np.ndarray | None
    _count: int
    _extras: Any

    def __init__(
        self, records: np.ndarray, rows: np.ndarray | None, count: int, extras: Any = None
    ) -> None:
        vars(self).update(_records=records, _rows=rows, _count=count, _extras=extras)

    def __len__(self) -> int:
        return self._count
