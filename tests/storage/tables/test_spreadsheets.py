import csv
import random
import resource

import pytest

from tellapart.storage.errors import InputError, WriteError
from tellapart.storage.tables.reader import read_table
from tellapart.storage.tables.spreadsheets import write_csv, write_workbook


def test_every_kind_of_line_break_stays_inside_its_cell(tmp_path):
    rows = [["term", f"one{end}two"] for end in ("\r", "\n", "\r\n", "\n\r", "\x0b", "\x85", "\u2028")]
    write_csv(tmp_path / "a.csv", rows)
    with (tmp_path / "a.csv").open(encoding="utf-8", newline="") as file:
        assert list(csv.reader(file)) == rows


def test_a_lone_carriage_return_is_read_as_a_line_break():
    assert read_table([{"term": "one\rtwo"}], {"term": ["term"]})[0].text("term") == "one\ntwo"


@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize("room", [0, 3000, 10_000])
def test_a_large_workbook_that_does_not_fit_on_the_disk_is_a_plain_error(tmp_path, room):
    (path := tmp_path / "a.xlsx").write_text("earlier")
    chance, limits = random.Random(0), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
    try:
        with pytest.raises(WriteError, match="a.xlsx could not be written"):
            write_workbook(path, [[str(chance.random())] for _ in range(1000)], [10])
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert list(tmp_path.iterdir()) == [path] and path.read_text() == "earlier"


def test_a_text_that_a_workbook_would_cut_is_refused(tmp_path):
    with pytest.raises(InputError, match="row 2: .* at most 32,767 characters"):
        write_workbook(tmp_path / "a.xlsx", [["term"], ["x" * 40_000]], [10])
