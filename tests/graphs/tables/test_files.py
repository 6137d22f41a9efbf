import json
import logging
from datetime import date, datetime

import datasets
import openpyxl
import pandas as pd
import pytest

from support.records import facts_of, folder, warnings_in, workbook
from tellapart import TableOptions, compile_graph, export_graph, link, look_up
from tellapart.graphs.reading.sources import read_triples
from tellapart.storage.errors import InputError

STAFF = "StaffId,Name,HireDate,Pay\n1,Zoë Müller,2020-03-25,1200\n2,René Côté,2021-02-01,\n3,Ina Roe,2019-12-01,950\n"
FACTS = {
    *(("Zoë Müller", it, f'"{cell}"') for it, cell in (("staff id", 1), ("hire date", "2020-03-25"), ("pay", 1200))),
    *(("René Côté", it, f'"{cell}"') for it, cell in (("staff id", 2), ("hire date", "2021-02-01"))),
    *(("Ina Roe", it, f'"{cell}"') for it, cell in (("staff id", 3), ("hire date", "2019-12-01"), ("pay", 950))),
    *((name, "name", f'"{name}"') for name in ("Zoë Müller", "René Côté", "Ina Roe")),
}
HEADER, BODY = STAFF.split("\n", 1)


def saved(tmp_path, text, encoding="utf-8"):
    (tmp_path / "staff.csv").write_bytes(text.encode(encoding))
    return tmp_path / "staff.csv"


def values_of(path, relation):
    triples = read_triples(path, options=TableOptions(records=True))
    tails = triples.tails[triples.relations == triples.relation_names.index(relation)]
    return {triples.names[it]: triples.values[it] for it in tails}


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (STAFF, "utf-8"),
        (STAFF.replace(",", ";").replace("\n", "\r\n"), "cp1252"),
        (STAFF.replace(",", "\t"), "utf-16"),
        (STAFF.replace(",", " | "), "utf-8-sig"),
        (f"{HEADER.upper()}\n{BODY}", "utf-8"),
        (f"{HEADER.lower()}\n{BODY}", "utf-8"),
        (f"Our staff,,,\nAs of,2024-01-01,,\n,,,\n{STAFF}", "utf-8"),
        (f"Firm:,Orlo,Currency:,EUR\n\n{STAFF}", "utf-8"),
        (STAFF.replace(",950", ',="950"').replace(",1200", ",'1200"), "utf-8"),
        (f"{HEADER}\n,,,EUR\n{BODY}", "utf-8"),
        (f"{STAFF}Total,,,2150\n\nPay is monthly.\n", "utf-8"),
        (STAFF.replace("\n3,", f"\n\n{HEADER}\n3,").replace(",\n", ",NULL\n"), "utf-8"),
        ("".join(f"{at - 1 if at else ''},{line},\n" for at, line in enumerate(STAFF.splitlines())), "utf-8"),
    ],
)
def test_a_table_gives_the_same_facts_however_it_was_saved(tmp_path, text, encoding):
    assert facts_of(saved(tmp_path, text, encoding), records=True) == FACTS


@pytest.mark.parametrize("form", ["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d.%m.%y", "%d %b %Y", "%Y年%m月%d日"])
def test_dates_have_the_same_values_in_any_spelling(tmp_path, form):
    text, expected = STAFF, values_of(saved(tmp_path, STAFF), "hire date")
    for day in expected:
        text = text.replace(day, date.fromisoformat(day).strftime(form))
    assert [*values_of(saved(tmp_path, text), "hire date").values()] == [*expected.values()]


def test_numbers_keep_their_text_and_get_their_value(tmp_path):
    path = saved(tmp_path, "Name;Badge;Pay;Fee;Tip;Share\nIna;007;1,200;1.200,50;$9.99;12%\nUlf;8;950;3,10;$2;5%\n")
    found = [next(iter(values_of(path, it).items())) for it in ("badge", "pay", "fee", "tip", "share")]
    assert found == [("007", 7), ("1,200", 1200), ("1.200,50", 1200.5), ("$9.99", 9.99), ("12%", 12)]


def test_a_date_that_reads_two_ways_is_named_and_borrows_no_value(tmp_path, caplog):
    path = saved(tmp_path, "Name,Left,Born,Wed\nIna,1/2/2020,1/2/2020,1/2/2020\nUlf,3/4/2020,25/3/2020,3/25/2020\n")
    left, born, wed = (values_of(path, it)["1/2/2020"] for it in ("left", "born", "wed"))
    assert pd.isna(left) and born - wed == 30 * 86_400
    assert 'staff.csv, row 2, column "Left": "1/2/2020" reads in two ways' in caplog.text


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (
            "Name,Pay\n" + "".join(f"N{it},{it}\n" for it in range(10)) + "Ulf,n/a\nIna,lots\n",
            'row 13, column "Pay": "lots" is no number like the others, so it stays text, and is not compared.\n',
        ),
        ("Name,Load\nIna,500 g\nUlf,2 kg\n", 'row 3, column "Load": "2 kg" has another unit than "500 g"'),
        ("Name,Load\nIna,500g\nUlf,-\nEli,2kg\n", 'row 4, column "Load": "2kg" has another unit than "500g"'),
        ("Name,Pay\nIna,$1\nUlf,$2\nEli,€2\n", 'row 4, column "Pay": "€2" has another unit than "$1"'),
        ("Name,Pay\nIna,900\nUlf,2 million\n", 'row 3, column "Pay": "2 million" has a unit that is not read'),
        (STAFF.replace(",\n", ",about 5\n"), 'row 3, column "Pay": "about 5" is no number or date, so the whole'),
        ("Name,Paid on\nIna,20200325\n", 'row 2, column "Paid on": "20200325" is read as a number'),
        ("Name,Created\nIna,1700000000\n", 'row 2, column "Created": "1700000000" is read as a number'),
        ("Name,Born\nIna,5/25/72\nUlf,5/25/55\n", 'row 3, column "Born": "5/25/55" is read as a day in 1955'),
        ("Name,Born\nIna,5 Jan 1990\nUlf,5. März 1990\n", 'row 3, column "Born": "5. März 1990" is not read as a date'),
        ("Name,Rate\nIna,12%\nUlf,0.15\n", '"12%" has a unit that is not read, or that others lack'),
        ("Name,Size\nIna,3.142\n", 'row 2, column "Size": "3.142" is read as 3.142'),
        ("Name,,Pay\nIna,red,5\n", 'column 2 has no header, though it holds "red"'),
        ("Name,Joined\nIna,43915\n", 'row 2, column "Joined": "43915" is read as a number'),
        ("Name,Pay\nIna,1\nUlf,2\nEli,много\n", 'row 4, column "Pay": "много" is no number'),
        ("Name,Hire date\nIna,43915\n", 'row 2, column "Hire date": "43915" is read as a number'),
    ],
)
def test_a_cell_that_gets_no_value_or_perhaps_a_wrong_one_is_named(tmp_path, caplog, text, said):
    caplog.set_level(logging.INFO)
    facts_of(saved(tmp_path, text), records=True)
    assert said in caplog.text


def test_marks_for_a_missing_value_and_codes_get_no_message(tmp_path, caplog):
    caplog.set_level(logging.INFO)
    text = "Name,Pay,Born,Seat,Rank\nIna,N/A,2020-03-25,12A,1st\nUlf,-,n/a,3C,2nd\nEli,5,2021-03-25,4D,3rd\n"
    assert values_of(saved(tmp_path, text), "pay")["5"] == 5
    assert 'column "' not in caplog.text


@pytest.mark.parametrize(
    ("separator", "other", "cell", "value"),
    [
        (";", "13.01.2024", "9.800", 9800),
        (";", "2,5", "9.800", 9800),
        (";", "2,5", "9,800", 9.8),
        ("\t", "2,5", "9.800", 9800),
        (";", "2.5", "9.800", 9.8),
        (";", "red", "0.125", 0.125),
        (",", "red", "3.142", 3.142),
        (",", "red", '"9,800"', 9800),
        (";", "red", "9.800", None),
        ("\t", "red", "9,800", None),
        (",", '"1,2"', "3.142", None),
        (",", "13.01.2024", "9.800", None),
    ],
)
def test_the_rest_of_a_file_shows_its_decimal_mark_or_the_cell_is_named(
    tmp_path, caplog, separator, other, cell, value
):
    rows = [("Name", "Other", "Amount"), ("Ina", other, cell), ("Ulf", other, cell)]
    [found] = values_of(saved(tmp_path, "".join(separator.join(it) + "\n" for it in rows)), "amount").values()
    assert found == value if value else pd.isna(found)
    assert ['row 2, column "Amount"' in it and "decimal mark" in it for it in warnings_in(caplog)] == [True] * (
        not value
    )


def test_a_stored_number_is_never_in_doubt():
    assert values_of([{"name": "Ina", "rooms": "1,2", "pay": 3.142}], "pay") == {"3.142": 3.142}


def test_a_name_links_once_and_in_any_case(tmp_path):
    people = "name,town,mail,born / Ina Roe,Saltby,ina7@ex.org,2020-03-25 / Saltby,Orlo,s@ex.org, / Ulf Penn,,,"
    tables = folder(tmp_path / "tables", people=people, boats="name,feet / Ulf Penn,30 / Gull,20")
    texts = ["INA ROE", "saltby", "Ulf Penn", "Ina7@ex.org", "2020-03-25"]
    assert [sorted(it.node for it in own) for own in link(tables, texts)] == [
        ["Ina Roe"],
        ["Saltby"],
        ["Ulf Penn (boat)", "Ulf Penn (person)"],
        ["ina7@ex.org"],
        ["2020-03-25"],
    ]


def test_a_part_of_a_rows_name_links_that_row_once(tmp_path):
    people, bands = "first name,last name / Ina,van der Berg / Ulf,Penn", "name,year / Red Salt Gulls,1990"
    tables = folder(tmp_path / "tables", people=people, bands=bands)
    found = link(tables, ["When did the Salt Gulls form?", "Where does Ms van der Berg live?"])
    assert [[it.node for it in own if it.match == "part of a name"] for own in found] == [
        ["Red Salt Gulls"],
        ["Ina van der Berg"],
    ]


@pytest.mark.parametrize("ending", ["ttl", "graphml"])
def test_rows_read_back_from_an_export_with_their_underscores(tmp_path, ending):
    tables = folder(tmp_path / "tables", users="id,username,pay / 1,ina_roe,$5 / 2,ina roe,($2)")
    assert facts_of(export_graph(tables, tmp_path / f"users.{ending}")) == facts_of(tables)


def test_a_table_needs_a_header_and_alone_it_needs_the_flag(tmp_path):
    with pytest.raises(InputError, match="give --records"):
        read_triples(saved(tmp_path, STAFF))
    for text in (BODY, "Ina,Sales\nUlf,Sales\n"):
        with pytest.raises(InputError, match="staff.csv seems to have no header"):
            facts_of(saved(tmp_path, text), records=True)


def test_stray_files_in_a_folder_are_named_and_left_out(tmp_path, caplog):
    caplog.set_level(logging.INFO)
    tables = folder(tmp_path / "tables", staff=STAFF, later="id,name", readme="Ask Ina")
    for name, text in (
        ("notes.txt", "a,b"),
        ("~$staff.xlsx", "lock"),
        ("package.json", '{"name": "x", "version": "1"}'),
    ):
        (tables / name).write_text(text)
    assert facts_of(tables) == FACTS
    assert all(name in caplog.text for name in ("notes.txt", "later.csv", "readme.csv", "package.json"))
    assert look_up(tables, "Ina Roe")
    folder(tables, staff=STAFF.replace("Ina Roe", "Ulf Penn"))
    assert look_up(tables, "Ulf Penn")


def test_a_folder_of_triples_is_not_taken_for_records(tmp_path):
    with pytest.raises(InputError, match="train.csv looks like triples"):
        read_triples(folder(tmp_path, train="head,relation,tail / owl,eats,vole"))


def test_a_workbook_gives_its_dates_and_leaves_out_its_notes(tmp_path, caplog):
    rows = [["Our staff"], [], ["Name", "Hired", "Pay"], ["Ina", datetime(2020, 2, 1), 1200.5]]
    path = workbook(tmp_path / "firm.xlsx", Notes=[["Read me"], ["Pay is monthly."]], Staff=rows)
    book = openpyxl.load_workbook(path)
    book["Staff"]["B4"].number_format, book["Staff"]["C4"].number_format = "m/d/yy", '#,##0.00\\ "kr"'
    book.save(path)
    assert facts_of(path) == {("Ina", "name", '"Ina"'), ("Ina", "hired", '"2020-02-01"'), ("Ina", "pay", '"1200.5"')}
    assert 'sheet "Notes" is left out' in caplog.text


def test_a_workbooks_numbers_are_not_rounded_and_its_merged_cells_hold_for_each_row(tmp_path, caplog):
    caplog.set_level(logging.INFO)
    rows = [
        ["Team", "Name", "Rate", "Loss", "Pay", "Size", "List"],
        ["Reds", "Ina", 0.125, -0.05, 1234.5, 1.125, "1,2"],
    ]
    path = workbook(tmp_path / "firm.xlsx", Q1=[*rows, [None, "Ulf"], [None, "Eli", 1]], Q2=rows)
    book = openpyxl.load_workbook(path)
    for cell, form in (("C2", "0%"), ("D2", "0.0%;[Red]-0.0%"), ("E2", "#,##0")):
        book["Q1"][cell].number_format = form
    book["Q1"].merge_cells("A2:A3")
    book["Q2"].sheet_state = "hidden"
    book.save(path)
    found = [next(iter(values_of(path, it).items())) for it in ("rate", "loss", "pay", "size")]
    assert found == [("12.5%", 12.5), ("-5%", -5), ("1,234.5", 1234.5), ("1.125", 1.125)]
    assert {it[0] for it in facts_of(path, records=True) if it[1] == "team"} == {"Ina", "Ulf"}
    assert 'hidden sheets are left out: "Q2"' in caplog.text and "Q1: 3 rows" in caplog.text


@pytest.mark.parametrize(
    "header",
    [
        "Name,Home,,Sales,\n,Town,Land,2023,2024",
        "Name,Home,,Sales,\nName,Town,Land,2023,2024",
        "Name,Home Town,Home Land,Sales 2023,Sales 2024",
    ],
)
def test_a_header_of_two_rows_is_joined(tmp_path, header):
    facts = facts_of(saved(tmp_path, f"{header}\nIna,Saltby,Varland,1,2\n"), records=True)
    assert {it[:2] for it in facts} == {
        ("Ina", it) for it in ("name", "home town", "home land", "sales 2023", "sales 2024")
    }


def test_columns_that_would_read_alike_stay_apart(tmp_path):
    path = saved(tmp_path, ",Spring,,Fall,,Age,\nName,Units,Pay,Units,Pay,<18,>18\nIna,1,2,3,4,5,6\n")
    facts = {it[1:] for it in facts_of(path, records=True)}
    assert facts > {("spring units", '"1"'), ("fall pay", '"4"'), ("Age <18", '"5"'), ("Age >18", '"6"')}
    assert ("Ina", "units 2", '"3"') in facts_of(path, records=True, header_row=2)


def test_passwords_are_left_out_until_the_schema_keeps_them(tmp_path, caplog):
    path = saved(tmp_path, "name,password_hash\nIna,x7\n")
    assert facts_of(path, records=True) == {("Ina", "name", '"Ina"')} and "may hold secrets" in warnings_in(caplog)[0]
    (tmp_path / "schema.json").write_text('{"staff": {"columns": {"password_hash": {"skip": false}}}}')
    assert ("Ina", "password hash", '"x7"') in facts_of(path, records=True, schema=tmp_path / "schema.json")


def test_a_workbook_with_a_sheet_of_triples_is_read_as_triples(tmp_path):
    facts = [["head", "relation", "tail"], ["owl", "eats", "vole"]]
    path = workbook(tmp_path / "a.xlsx", Facts=facts, Birds=[["bird", "wings"], ["owl", 2]])
    assert list(read_triples(path).named()) == [("owl", "eats", "vole")]


def test_several_files_with_the_flag_are_one_set_of_tables(tmp_path):
    tables = folder(tmp_path / "tables", teams="id,name / 1,Reds", players="name,team_id / Ina,1")
    graph = compile_graph(sorted(tables.iterdir()), tmp_path / "graph", options=TableOptions(records=True))
    assert graph.source("Ina", "team", "Reds") == "players.csv, row 2"


def test_data_frames_and_datasets_are_records(tmp_path):
    frame = pd.read_csv(saved(tmp_path, STAFF))
    assert facts_of(frame, records=True) == facts_of(datasets.Dataset.from_pandas(frame), records=True) == FACTS
    assert facts_of({"staff": frame.set_index("StaffId"), "desks": [{"id": 5, "staff_id": 3}]}) > {
        ("desk 5", "staff", "Ina Roe"),
        *FACTS,
    }


def test_lists_and_objects_in_a_record_are_facts_too(tmp_path):
    rows = [{"name": "Ina", "skills": ["ink", "oil"], "home": {"town": "Saltby"}}, {"name": "Ulf", "age": 7}]
    (tmp_path / "staff.json").write_text(json.dumps(rows))
    assert {it for it in facts_of(tmp_path / "staff.json", records=True) if it[1] != "name"} == {
        ("Ina", "skills", '"ink"'),
        ("Ina", "skills", '"oil"'),
        ("Ina", "home town", '"Saltby"'),
        ("Ulf", "age", '"7"'),
    }
