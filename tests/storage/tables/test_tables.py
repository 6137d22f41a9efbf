import datetime
import gzip
import json
import subprocess
import sys

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support.records import workbook
from tellapart.storage.errors import InputError
from tellapart.storage.tables.reader import TableOptions, read_table

ROLES = {"term": ["term", "word"], "definition": ["definition", "meaning"]}
GLOSSARY = [("café", "a place for coffee, and cake"), ("naïve", "lacking experience")]
TEXT = 'term,definition\ncafé,"a place for coffee, and cake"\nnaïve,lacking experience\n'


def read(source, **options):
    records = read_table(source, ROLES, required=list(ROLES), options=TableOptions(**options))
    return [(record.text("term"), record.text("definition")) for record in records]


@pytest.fixture
def saved(tmp_path):
    def save(content, name="terms.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


@pytest.mark.parametrize(
    "content",
    [
        TEXT.encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        f"```csv\n{TEXT}```\n",
        TEXT.replace("experience", "experience\0"),
        json.dumps({"term": {"0": "café", "1": "naïve"}, "definition": {"0": GLOSSARY[0][1], "1": GLOSSARY[1][1]}}),
        json.dumps({f"entry {row[0]}": dict(zip(ROLES, row, strict=True)) for row in GLOSSARY}),
        TEXT.replace("\n", "\r\n"),
        TEXT.replace("\n", "\r"),
        TEXT.replace("é", "e\u0301"),
        gzip.compress(TEXT.encode(), mtime=0),
        "My glossary\n\n" + TEXT + ",\n\n",
        TEXT.replace("term,definition", " WORD , Meaning: "),
        TEXT.replace("naïve", "term,definition\nnaïve"),
        "sep=;\nterm;definition\ncafé;a place for coffee, and cake\nnaïve;lacking experience",
        json.dumps([{"Term": term, "definition": meaning} for term, meaning in GLOSSARY]),
        json.dumps({"version": 1, "data": {"terms": [dict(zip(ROLES, row, strict=True)) for row in GLOSSARY]}}),
        "\n\n".join(json.dumps(dict(zip(ROLES, row, strict=True))) for row in GLOSSARY),
        "\n".join(json.dumps(dict(zip(ROLES, row, strict=True)), indent=2) for row in GLOSSARY),
    ],
    ids=lambda _: "",
)
def test_a_table_reads_the_same_however_it_was_saved(saved, content):
    assert read(saved(content)) == GLOSSARY


def test_rows_are_numbered_as_an_editor_shows_them(saved, caplog):
    records = read_table(saved('Title\n\nterm,definition\na,"one\ntwo"\n\nb,three\n'), ROLES)
    assert [record.number for record in records] == [4, 7]
    assert records[1].place.endswith("terms.csv, row 7")
    assert "row 4: a quoted cell runs on to line 5" in caplog.text


def test_a_legacy_encoding_is_named_with_the_flag_that_overrides_it(saved, caplog):
    meaning = "établissement où l'on boit à côté de la fenêtre"
    assert read(saved(f"term,definition\ncafé,{meaning}\n".encode("cp1252"))) == [("café", meaning)]
    assert "is not UTF-8, and is read as" in caplog.text
    assert "--encoding" in caplog.text


def test_flags_override_what_is_detected(saved):
    path = saved("Wort:Sinn\nżółw:turtle, or tortoise\n".encode("cp1250"))
    options = {"separator": ":", "encoding": "cp1250", "columns": {"term": "wort", "definition": "Sinn"}}
    assert read(path, **options) == [("żółw", "turtle, or tortoise")]


def test_a_table_with_no_header_needs_column_numbers(saved):
    path = saved("cat,a feline\ndog,a canine\n")
    with pytest.raises(InputError, match='1 "cat", 2 "a feline".*--columns term=NUMBER'):
        read(path)
    assert read(path, columns={"term": "1", "definition": "2"}) == [("cat", "a feline"), ("dog", "a canine")]
    assert read(path, columns={"term": "1", "definition": "2"}, header_row=1) == [("dog", "a canine")]


def test_quotes_can_be_taken_literally(saved):
    path = saved('term\tdefinition\ncat\t"Tom" is one\ndog\ta canine\n')
    with pytest.raises(InputError, match="row 2.*--literal-quotes"):
        read(path)
    assert read(path, literal_quotes=True)[0] == ("cat", '"Tom" is one')


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (" \n\n", "is empty"),
        ("[]", "is empty"),
        ("term,definition\n", "only a header"),
        ('term,definition\ncat,a feline\ndog,"a cani', "row 3: a quote never closes.*cut off"),
        ("term,definition\ncat,small, furry\ndog,loud\n", "row 2: this row has 3 cells.*quotes"),
        ("term,definition,term\ncat,small,dog\n", "row 2: columns 1 and 3.*--columns term=1"),
        ('{"term": "a", "definition": "b"}\n{"term": "c", "defin', "line 2: not valid JSON.*cut off"),
        ('[\n{"term": "a", "definition": "b"},\n]', "line [23]: not valid JSON"),
        ('{"term": "a", "term": "b", "definition": "c"}', '"term" occurs twice'),
        ('{"term": "a", "definition": "\\ud83d"}', "half of a Unicode character"),
        ('[{"term": "a", "definition": "b"}, 7]', "item 2.*is not a row"),
        (gzip.compress(TEXT.encode(), mtime=0)[:-12], "cut off.*again"),
        (b"PK\x03\x04 and no more", "cut off"),
        (b"PAR1 and no more", "cut off"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "Save it as .xlsx"),
        ("just\nwords\n", "--separator"),
    ],
    ids=lambda _: "",
)
def test_a_broken_file_is_named_with_its_row_and_the_fix(saved, content, message):
    with pytest.raises(InputError, match=f"terms.csv.*{message}"):
        read(saved(content))


def test_a_missing_file_a_folder_and_a_wrong_encoding_are_refused(tmp_path, saved):
    with pytest.raises(InputError, match="absent.csv does not exist"):
        read(tmp_path / "absent.csv")
    with pytest.raises(InputError, match="is a folder"):
        read(tmp_path)
    with pytest.raises(InputError, match="line 2: this is not utf-8 text.*--encoding"):
        read(saved(TEXT.encode("cp1252")), encoding="utf-8")
    with pytest.raises(InputError, match="--encoding klingon is not known"):
        read(saved(TEXT), encoding="klingon")


def test_workbooks_and_parquet_are_told_by_content(tmp_path):
    assert read(workbook(tmp_path / "book.csv", Terms=[["Glossary"], [], list(ROLES), *GLOSSARY])) == GLOSSARY
    pq.write_table(pa.table(list(zip(*GLOSSARY, strict=True)), names=list(ROLES)), tmp_path / "terms.txt")
    assert read(tmp_path / "terms.txt") == GLOSSARY


def test_the_one_sheet_with_a_header_is_read_and_two_need_a_flag(tmp_path):
    table = [list(ROLES), *GLOSSARY]
    assert read(workbook(tmp_path / "a.xlsx", Notes=[["Read me"]], Terms=table)) == GLOSSARY
    path = workbook(tmp_path / "b.xlsx", Old=table[:2], New=table)
    with pytest.raises(InputError, match='"Old", "New".*--sheet'):
        read(path)
    assert read(path, sheet="New") == GLOSSARY


def one_cell_workbook(path, value, number_format):
    book = openpyxl.Workbook()
    book.active.append([*ROLES, "added on"])
    book.active.append(["a", value, datetime.time(9, 30)])
    book.active["B2"].number_format = number_format
    book.save(path)
    return path


@pytest.mark.parametrize(
    ("value", "number_format", "shown"),
    [
        (3, "General", "3"),
        (0.1 + 0.2, "General", "0.3"),
        (0.5, "0.00", "0.50"),
        (2.5, "0", "3"),
        (7, "000", "007"),
        (0.125, "0.0%", "12.5%"),
        (-1234.5, '"$"#,##0.00', "-$1,234.50"),
        (True, "General", "TRUE"),
        ("#N/A", "General", "#N/A"),
        (datetime.date(2020, 1, 2), "yyyy-mm-dd", "2020-01-02"),
    ],
)
def test_a_workbook_cell_reads_as_it_is_shown(tmp_path, value, number_format, shown):
    assert read(one_cell_workbook(tmp_path / "a.xlsx", value, number_format)) == [("a", shown)]


@pytest.mark.parametrize(
    ("value", "number_format"), [(0.5, "# ?/?"), (datetime.date(2020, 1, 2), "d-mmm"), ("=1+1", "General")]
)
def test_a_workbook_cell_whose_shown_text_is_unknown_is_named(tmp_path, value, number_format):
    with pytest.raises(InputError, match="a.xlsx, row 2: cell B2"):
        read(one_cell_workbook(tmp_path / "a.xlsx", value, number_format))


def test_the_readers_import_no_heavy_library():
    code = (
        "import sys, tellapart.data_builders.questions.reader, tellapart.graphs.reading.sources,"
        "tellapart.data_builders.questions.benchmarks;"
        "print(sorted({'torch', 'transformers', 'datasets', 'pandas', 'spacy'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
