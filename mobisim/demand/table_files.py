"""Read CSV and Parquet files a part at a time, under the column names this package uses."""

import csv
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow
import pyarrow.compute
import pyarrow.parquet

from mobisim.errors import InputError
from mobisim.packing import BLOCK_BYTES, blocks, opened, refuse_bomb
from mobisim.progress import log
from mobisim.storage import cached_file, digest, file_hash

# Each name's spellings, the best first.
Spellings = Mapping[str, tuple[str, ...]]

SEPARATORS = ",;\t|"
LINES_ABOVE_HEADER = 50
MAX_ROWS = 50_000_000
MAX_CELL_BYTES = 1000
ROWS_AT_ONCE = 250_000
WORTH_COPYING_BYTES = 4 << 20
PLAINLY_DECIMAL = re.compile(r"\s*-?(?:(?:0|\d{4,})([.,])\d+|\d+([.,])(?:\d\d?|\d{4,}))\s*")
DECIMAL_MARK = "decimal_mark"  # in the `attrs` of tables that are read, and so of their columns


@lru_cache(maxsize=4096)
def plain(name: str) -> str:
    """Drop a header's case, spacing and punctuation."""
    return re.sub(r"[\W_]", "", name).casefold()


class TableFile:
    """A table whose header has been read.

    Attributes
    ----------
    header : the columns as the file spells them.
    found : the position in `header` of each name that was recognised.
    decimal_mark : what its first rows show; None if they leave it open.
    """

    def __init__(self, path: Path, spellings: Spellings) -> None:
        self.path = path
        self.decimal_mark: str | None = "."
        self._is_parquet = path.suffix.lower() in (".parquet", ".pq")
        with self._explained():
            self.header = (
                self._parquet_header() if self._is_parquet else self._csv_header(spellings)
            )
        self.found = _recognise(self.header, spellings)
        names = [plain(name) for name in self.header]
        for index in self.found.values():
            if names.count(names[index]) > 1:
                raise InputError(
                    f"{path}: two columns are called '{self.header[index]}'. Remove one."
                )

    def parts(
        self, names: Collection[str] | None = None, rows: np.ndarray | None = None
    ) -> Iterator[pd.DataFrame]:
        """Yield the recognised columns, or at least those in `names`, of some ascending `rows`.

        Rows count from 0, and a CSV file's empty ones do not count. CSV cells stay text. The index
        holds each row's line in a CSV file, or its number in a Parquet file.
        """
        with self._explained():
            for part in (
                self._parquet_parts(names, rows) if self._is_parquet else self._csv_parts(rows)
            ):
                part.attrs[DECIMAL_MARK] = self.decimal_mark
                yield part

    def read(
        self, names: Collection[str] | None = None, rows: np.ndarray | None = None
    ) -> pd.DataFrame:
        """Return `parts` as one table."""
        parts = list(self.parts(names, rows))
        return pd.concat(parts) if parts else pd.DataFrame(columns=list(self.found))

    def for_rereading(self) -> "TableFile":
        """Return the same rows and names; of a large CSV file, from a copy in the cache."""
        if self._is_parquet or self.path.stat().st_size < WORTH_COPYING_BYTES:
            return self
        schema = pyarrow.schema([(name, pyarrow.string()) for name in self.found])

        def write(target: Path) -> None:
            log.info("Reading %s (first run only)", self.path.name)
            with pyarrow.parquet.ParquetWriter(target, schema) as writer:
                for part in self.parts():
                    cut = part.apply(lambda column: column.str.slice(stop=MAX_CELL_BYTES // 4))
                    writer.write(pyarrow.Table.from_pandas(cut, schema, preserve_index=False))

        key = digest(file_hash(self.path), self._above, self._separator, self.found)
        copy = cached_file("tables", key, "cells.parquet", write)
        table = TableFile(copy, {name: (name,) for name in self.found})
        table.decimal_mark = self.decimal_mark
        return table

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except UnicodeDecodeError as error:
            message = f"{self.path}: not UTF-8 text. Save it as 'CSV UTF-8' or Parquet."
            raise InputError(message) from error
        except (pyarrow.ArrowException, pd.errors.ParserError, csv.Error, OSError) as error:
            raise InputError(f"{self.path}: not a readable table: {error}") from error

    def _refuse_too_many(self, rows: int) -> None:
        if rows > MAX_ROWS:
            raise InputError(
                f"{self.path}: it has more than the limit of {MAX_ROWS:,} rows. Split it by month."
            )

    def _parquet_header(self) -> list[str]:
        with pyarrow.parquet.ParquetFile(self.path) as file:
            groups = map(file.metadata.row_group, range(file.num_row_groups))
            self._refuse_too_many(file.metadata.num_rows)
            refuse_bomb(self.path, sum(group.total_byte_size for group in groups))
            return file.schema_arrow.names

    def _parquet_parts(
        self, names: Collection[str] | None, rows: np.ndarray | None
    ) -> Iterator[pd.DataFrame]:
        names = self.found if names is None else names
        wanted = {name: self.header[i] for name, i in self.found.items() if name in names}
        columns, end = list(dict.fromkeys(wanted.values())), 0
        with pyarrow.parquet.ParquetFile(self.path, read_dictionary=columns) as file:
            for group in range(file.num_row_groups):
                first, end = end, end + file.metadata.row_group(group).num_rows
                if not len(_among(rows, first, end)):
                    continue
                for batch in file.iter_batches(ROWS_AT_ONCE, [group], columns):
                    chosen = _among(rows, first, first + len(batch))
                    taken = batch if rows is None else batch.take(chosen)
                    cells = {name: self._cells(taken[header]) for name, header in wanted.items()}
                    part = pd.DataFrame(cells, index=range(len(chosen)))
                    yield part.set_axis(pd.Index(chosen + first + 1, name="row"))
                    first += len(batch)

    def _cells(self, column: pyarrow.Array) -> pd.Series:
        """Text is read as a dictionary, so that a huge cell is seen before it is repeated."""
        if pyarrow.types.is_dictionary(column.type):
            lengths = pyarrow.compute.binary_length(column.dictionary).to_numpy()
            if lengths.max(initial=0) > MAX_CELL_BYTES:
                raise InputError(
                    f"{self.path}: a cell is past the limit of {MAX_CELL_BYTES} bytes."
                )
            column = column.dictionary_decode()
        return column.to_pandas()

    def _csv_header(self, spellings: Spellings) -> list[str]:
        lines = 0
        for block in blocks(self.path):
            ends = max(block.count(b"\n"), block.count(b"\r"))
            if not ends and len(block) == BLOCK_BYTES:
                raise InputError(f"{self.path}: a line is longer than the limit of 1 MB.")
            self._refuse_too_many(lines := lines + ends)
        with opened(self.path, "rt", encoding="utf-8-sig") as file:
            guesses = [
                (number, separator, next(csv.reader([line], delimiter=separator), []))
                for number, line in zip(range(LINES_ABOVE_HEADER), file, strict=False)
                for separator in SEPARATORS
            ]
        if not guesses:
            raise InputError(f"{self.path}: the file is empty.")
        self._above, self._separator, header = max(
            guesses, key=lambda guess: (len(_recognise(guess[2], spellings)), len(guess[2]) > 1)
        )
        rows = (row for n, sep, row in guesses if n > self._above and sep == self._separator)
        self.decimal_mark = _decimal_mark([cell for row in rows for cell in row], self._separator)
        return header

    def _csv_parts(self, rows: np.ndarray | None) -> Iterator[pd.DataFrame]:
        positions, first = sorted(set(self.found.values())), 0
        with opened(self.path, "rt", encoding="utf-8-sig") as file:
            for _ in range(self._above):
                file.readline()
            for part in pd.read_csv(
                file,
                sep=self._separator,
                usecols=positions,
                index_col=False,  # surplus fields would otherwise shift every column
                dtype=str,
                skipinitialspace=True,
                skip_blank_lines=False,
                chunksize=ROWS_AT_ONCE,
            ):
                part = part.iloc[:, [positions.index(i) for i in self.found.values()]]
                part = part.set_axis(list(self.found), axis=1).dropna(how="all")
                part.index = (part.index + self._above + 2).rename("line")
                yield part.iloc[_among(rows, first, first + len(part))]
                first += len(part)
                if rows is not None and first > rows.max(initial=0):
                    return


def _decimal_mark(cells: list[str], separator: str) -> str | None:
    """Spreadsheets write semicolons where the comma is taken, and may then write 1234 as 1.234."""
    shown = {found[1] or found[2] for cell in cells if (found := PLAINLY_DECIMAL.fullmatch(cell))}
    if separator == "," or not (shown or separator == ";"):
        return "."
    return shown.pop() if len(shown) == 1 else None


def _among(rows: np.ndarray | None, first: int, end: int) -> np.ndarray:
    """Return those of `rows` from `first` to before `end`, counted from `first`."""
    if rows is None:
        return np.arange(end - first)
    return rows[slice(*np.searchsorted(rows, (first, end)))] - first


def _recognise(header: list[str], spellings: Spellings) -> dict[str, int]:
    position = {plain(name): index for index, name in enumerate(header)}
    return {
        name: position[present[0]]
        for name, ways in spellings.items()
        if (present := [key for key in map(plain, ways) if key in position])
    }
