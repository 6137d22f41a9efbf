import json

import openpyxl
import pytest

from support.running import run_cli
from tellapart.data_builders.dataset_folder import DatasetFolder, table_of, with_column, write_dataset


@pytest.fixture
def sheet(trained, tmp_path, capsys):
    """Two systems' explanations of the same five questions. Each text says whose it is."""
    source = DatasetFolder(trained("cpace") / "dataset")
    for name, text in (("first", "=1+1\x07"), ("second", "plain")):
        rows = with_column(source.split("validation"), "explanation", [text] * 7)
        write_dataset(tmp_path / name, {"validation": [table_of(rows)]}, source.manifest, source.parts, {})
    words = ["sheet", tmp_path / "first", tmp_path / "second", "--out", tmp_path / "sheet.xlsx", "--questions", 5]
    assert run_cli(capsys, *words).code == 0
    again = run_cli(capsys, *words)
    assert again.code == 2 and "ratings may depend on it" in again.err
    return tmp_path / "sheet.xlsx"


def filled(sheet, name, marks):
    """A copy with made-up marks, which `marks` gives from a row's explanation and its place among its system's."""
    book, places = openpyxl.load_workbook(sheet), {}
    for row in list(book.active.rows)[1:]:
        places[row[3].value] = place = places.get(row[3].value, -1) + 1
        for cell, mark in zip(row[4:], marks(row[3].value == "plain", place), strict=True):
            cell.value = mark
    book.save(sheet.with_name(name))
    return sheet.with_name(name)


def test_the_sheet_is_blind_shuffled_and_only_text(sheet):
    header, *rows = openpyxl.load_workbook(sheet).active.rows
    texts = [row[3].value for row in rows]
    assert [cell.value.split()[0] for cell in header[4:]] == ["relevant", "factual", "distinguishing", "grammatical"]
    assert sorted(texts) == ["=1+1\\x07"] * 5 + ["plain"] * 5 and len(set(texts[::2])) == len(set(texts[:5])) == 2
    assert len({row[1].value for row in rows}) == 5 and all(row[3].data_type == "s" for row in rows)
    assert not any(word in str(cell.value) for row in rows for cell in row for word in ("first", "second"))


def test_ratings_are_unblinded_and_their_agreement_measured(sheet, capsys):
    one = filled(sheet, "one.xlsx", lambda plain, place: [int(plain), int(plain), 1, 1])
    two = filled(sheet, "two.xlsx", lambda plain, place: ["Yes" if plain else "no", int(plain and place > 0), 1, None])
    done = run_cli(capsys, "ratings", one, two, "--key", sheet.with_suffix(".key.json"), "--json")
    summary = json.loads(done.out)
    first, second = (list(shares.values()) for shares in summary["systems"].values())
    assert first == [0, 0, 1, 1] and second == pytest.approx([1, 0.9, 1, 1]) and "lacks 10 of its 40" in done.err
    # One of ten items is disputed, among nine yes and eleven no.
    assert list(summary["alpha"].values()) == [1, pytest.approx(1 - 19 * 1 / (9 * 11)), None, None]
    assert "Krippendorff" in run_cli(capsys, "ratings", one, "--key", sheet.with_suffix(".key.json")).out


def test_a_mark_out_of_range_or_another_sheets_key_is_refused(sheet, tmp_path, capsys):
    scale = filled(sheet, "scale.xlsx", lambda *_: [1, 4, 1, 1])
    done = run_cli(capsys, "ratings", scale, "--key", sheet.with_suffix(".key.json"))
    assert done.code == 2 and 'row 2: factual is "4"' in done.err
    run_cli(capsys, "sheet", tmp_path / "first", tmp_path / "second", "--out", tmp_path / "other.xlsx")
    done = run_cli(capsys, "ratings", scale, "--key", tmp_path / "other.key.json")
    assert done.code == 2 and "is not in the key" in done.err


@pytest.mark.parametrize(
    ("text", "fix"),
    [
        ("item,relevant,distinguishing,grammatical\na,1,1,1\n", 'a column with the header "factual"'),
        ("item,relevant,factual,factual,distinguishing,grammatical\na,1,1,0,1,1\n", "Rename or remove one"),
    ],
)
def test_a_missing_or_doubled_column_gets_a_fix_that_needs_no_flag(tmp_path, capsys, text, fix):
    (tmp_path / "sheet.csv").write_text(text)
    (tmp_path / "key.json").write_text(json.dumps({"format_version": 1, "systems": ["s"], "items": {"a": "s"}}))
    done = run_cli(capsys, "ratings", tmp_path / "sheet.csv", "--key", tmp_path / "key.json")
    assert done.code == 2 and fix in done.err and "--columns" not in done.err
