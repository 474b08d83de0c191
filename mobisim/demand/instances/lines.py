"""Text files of numbers in rows, read so that every complaint names its line."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from mobisim.errors import InputError

MAX_BYTES = 200_000_000


class Line(NamedTuple):
    """One line that is not empty."""

    path: Path
    number: int
    text: str

    def error(self, problem: str) -> InputError:
        """Return an error about this line."""
        return InputError(f"{self.path}, line {self.number}: {problem}")

    def numbers(self, count: int, meaning: str, least: float = -np.inf) -> np.ndarray:
        """Return the line's `count` numbers."""
        fields = self.text.split()
        if len(fields) != count:
            raise self.error(f"expected {count} numbers ({meaning}), found {len(fields)}.")
        try:
            values = np.array(fields, np.float64)
        except ValueError as error:
            raise self.error(f"expected numbers ({meaning}): {error}.") from None
        if not (valid := (np.abs(values) < 1e9) & (values >= least)).all():
            raise self.error(f"'{fields[valid.argmin()]}' is out of range ({meaning}).")
        return values


def read_lines(path: Path) -> list[Line]:
    """Return the lines that hold something. Commas and semicolons count as spaces."""
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path}: larger than the limit of {MAX_BYTES:,} bytes.")
    try:
        text = path.read_text("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: not UTF-8 text. Save it as UTF-8.") from error
    lines = enumerate(text.translate(str.maketrans(',;"', "   ")).split("\n"), 1)
    return [Line(path, number, line.strip()) for number, line in lines if line.strip()]
