"""What every reader of tables shares: numbers and rows of totals."""

import pytest

from mobisim import InputError
from mobisim.demand import table_files
from mobisim.demand.tables import checked_numbers, numbers, read_table

COLUMNS = dict.fromkeys(("name", "size", "lon"), ())


def column(town, text, name="size"):
    path = town.table(text)
    return checked_numbers(read_table(path, COLUMNS), path, name).tolist()


@pytest.mark.parametrize(
    ("text", "sizes"),
    [
        ("size,lon\n1.342,1\n347,2\n", [1.342, 347]),
        ("size\tlon\n1.342\t1\n347\t2\n", [1.342, 347]),
        ("size;lon\n1.342;1.5\n347;2\n", [1.342, 347]),
        ("size;lon\n1.342;1\n0.347;2\n", [1.342, 0.347]),
        ("size;lon\n1.342;1,5\n347;2\n", [1342, 347]),
        ("size\tlon\n1.342.000\t1,5\n347\t2\n", [1_342_000, 347]),
        ("size;lon\n1.342;1\n34,7;2\n1.000,5;3\n", [1342, 34.7, 1000.5]),
    ],
)
def test_a_point_marks_thousands_where_a_comma_marks_decimals(town, text, sizes):
    assert column(town, text) == sizes


@pytest.mark.parametrize("cell", ["1.342", "1,342"])
def test_a_mark_that_could_be_either_is_refused(town, cell):
    with pytest.raises(InputError, match=f"size, the .* of '{cell}' could mark decimals or thous"):
        column(town, f"size;lon\n{cell};1\n347;2\n")


@pytest.mark.parametrize("cell", ["-73.985", "-73,985"])
def test_degrees_have_no_thousands(town, cell):
    assert column(town, f"size;lon\n1;{cell}\n", "lon") == [-73.985]


def test_the_cached_copy_of_a_large_file_keeps_its_decimal_mark(town, monkeypatch):
    monkeypatch.setattr(table_files, "WORTH_COPYING_BYTES", 0)
    path = town.table("size;lon\n1.342;1,5\n")
    table = table_files.TableFile(path, {"size": ("size",)}).for_rereading().read()
    assert numbers(table["size"], path).tolist() == [1342]


def test_totals_are_not_rows(town):
    assert column(town, "size,name\n1,a\n1,Subtotal\n2,totally\n3, Total:\n") == [1, 2]
