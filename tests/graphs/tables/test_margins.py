import pandas as pd
import pytest

from support.records import facts_of, folder, warnings_in


@pytest.mark.parametrize(
    "rows",
    [
        "1,Bolt,2 / 2,Nut,1 / 3,Nut,7 / -Total orders,,99 / -Average,,3.3",
        "Alien,Scott,2 / Heat,Mann,8 / -Total Revenue,,10 / -Min,,2 / -Max,,8",
        "Alien,Scott,2 / Heat,Mann,8 / -,Average price,5.00",
        "Alien,1979,117 / Heat,1995,170 / Total Recall,1990,113 / -Mean,1988,133.3",
        "Total,1,5 / Orlo,2,7 / -Total,3,12",
        "-Total,30,70 / Orlo,10,30 / Saltby,20,40",
        "Ina,East,10 / Ulf,East,20 / -East Total,,30 / Eli,West,5 / -West Total,,5 / -Grand Total,,35",
        "Ina,East,10 / Ulf,East,20 / Eli,West,5 / -,,35",
        "Ina,10,40% / Ulf,20,50% / -,30,45%",
        "Ina,East,10 / Ulf,East,20 / -Source: our own count,, / -Orlo,,",
        "Ina,East,10 / Ulf,East,20 / ,,25",
        "1,5,red / 2,7,tan / 3,9,",
        "Alien,1,117 / Heat,2,170 / Total Recall,3,113",
        "Alien,Scott,117 / Heat,Mann,170 / Total Recall,,113",
        "Alien,Scott,117 / Heat,Mann,170 / The Lord of the Rings,,",
        "Ina,1,2 / Ulf,2,3 / Max,3,5",
        "Poor,1,9 / Good,2,4 / Average,7,3",
    ],
)
def test_summaries_and_notes_are_left_out_and_records_with_such_names_stay(tmp_path, caplog, rows):
    """A row that starts with `-` is no record."""
    facts = facts_of(folder(tmp_path, things=f"Title,Second,Third / {rows.replace('-', '')}"))
    left_out = [number for number, it in enumerate(rows.split(" / "), 2) if it.startswith("-")]
    assert len({head for head, _, _ in facts}) == rows.count(" / ") + 1 - len(left_out)
    assert [f"row {left_out[0]}: taken for" in it for it in warnings_in(caplog)] == [True] * bool(left_out)


def test_a_data_frame_loses_its_total_too():
    frame = pd.DataFrame({"Unnamed: 0": [0, 1, None], "name": ["Ina", "Ulf", "Total"], "pay": [1, 2, 3]})
    assert {it[:2] for it in facts_of(frame, records=True)} == {(a, b) for a in ("Ina", "Ulf") for b in ("name", "pay")}


@pytest.mark.parametrize(
    "rows", ["East,Ina,1 / ,Ulf,2 / West,Eli,3 / ,Tess,4", "East,, / Ina,red,1 / West,, / Eli,tan,3"]
)
def test_a_group_that_is_named_only_once_is_reported(tmp_path, caplog, rows):
    facts_of(folder(tmp_path, sales=f"Place,Second,Third / {rows}"))
    assert 'row 2, column "Place": if "East" heads a group' in warnings_in(caplog)[0]
