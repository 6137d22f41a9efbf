import pytest

from support.records import facts_of, folder, warnings_in
from tellapart.graphs.tables.words import in_words, kind_of

TEAMS = "id,name / 1,Reds / 2,Blues"


@pytest.fixture
def links(tmp_path):
    return lambda **tables: {it for it in facts_of(folder(tmp_path, **tables)) if not it[2].startswith('"')}


@pytest.mark.parametrize(
    ("header", "cell", "relation"),
    [
        ("team_id", "2", "team"),
        ("TEAMID", "02", "team"),
        ("id_team", "2.0", "team"),
        ("HomeTeamId", "2", "home team"),
        ("Team", "2", "team"),
        ("Team", "blues", "team"),
        ("team name", "Blues", "team name"),
    ],
)
def test_a_key_is_found_by_its_name_and_confirmed_by_its_values(links, caplog, header, cell, relation):
    assert links(teams=TEAMS, players=f"id,name,{header} / 1,Ina,{cell}") == {("Ina", relation, "Blues")}
    assert not warnings_in(caplog)


@pytest.mark.parametrize("header", ["teams", "number of teams", "team number", "wins", "player number"])
def test_numbers_that_fit_by_chance_are_no_key(links, header):
    assert not links(teams=TEAMS, players=f"id,name,{header} / 1,Ina,2 / 2,Ulf,1")


def test_a_number_that_is_named_like_a_large_table_is_only_reported(links, caplog):
    orders = [("id", "total"), *((it, 5) for it in range(1, 20))]
    assert not links(orders=orders, menus="id,name,order / 1,Home,1 / 2,Help,2")
    assert 'column "order": it could be a key into orders.id' in warnings_in(caplog)[0]


def test_a_role_points_to_the_people_and_a_parent_to_its_own_table(links):
    assert links(users="id,name / 1,Ina / 2,Ulf", topics="id,name,parent_id,created_by / 1,Art,,2 / 2,Ink,1,") == {
        ("Art", "created by", "Ulf"),
        ("Ink", "parent", "Art"),
    }


def test_a_tables_own_key_may_have_another_name_and_stand_anywhere(links):
    assert links(crew="Name,Manager ID,Employee ID / Ina,2,1 / Ulf,1,2") >= {("Ulf", "manager", "Ina")}


def test_a_tables_own_key_does_not_point_to_those_that_point_to_it(links):
    assert links(teams=f"team_{TEAMS}", cups="id,name / 1,Gold", cup_teams="cup_id,team_id / 1,2") == {
        ("Gold", "team", "Blues")
    }


@pytest.mark.parametrize(
    ("table", "name"),
    [
        ("id,title,fname,surname / 7,Dr,Ina,Roe", "Ina Roe"),
        ("id,company name,contact name / 7,Orlo,Ina", "Orlo"),
        ("id,city,client / 7,Saltby,Orlo", "Orlo"),
        ("Nachname,Vorname / Roe,Ina", "Ina Roe"),
        ("id,name,last name / 7,Ina,N/A", "Ina"),
        ("Country,2019,2020 / Varland,1,2", "Varland"),
        ("id,city,total / 7,Saltby,5", "client 7"),
    ],
)
def test_a_row_is_called_by_its_name_or_else_by_its_kind_and_key(tmp_path, table, name):
    assert {it[0] for it in facts_of(folder(tmp_path, clients=table))} == {name}


def test_a_manager_may_be_given_by_name(links):
    assert links(crew="Name,Manager / Ina Roe, / Ulf Penn,Ina Roe") == {("Ulf Penn", "manager", "Ina Roe")}


def test_full_names_need_no_header_and_a_copy_of_the_name_is_no_key(links):
    painters = "name,teacher,shown as / Ina Roe,,Ina Roe / Ulf Dahl,Ina Roe,Ulf Dahl / Eva Moss,Ulf Dahl,Eva Moss"
    expected = {("Ulf Dahl", "teacher", "Ina Roe"), ("Eva Moss", "teacher", "Ulf Dahl")}
    assert links(painters=painters, teams=TEAMS) == expected


def test_words_for_a_missing_key_neither_hide_a_key_nor_get_a_warning(links, caplog):
    crew = "id,name,manager_id / 1,Ina,NA / 2,Ulf,1 / 3,Eli,n/a / 4,Tess,-"
    assert links(crew=crew) == {("Ulf", "manager", "Ina")} and not warnings_in(caplog)


@pytest.mark.parametrize(("header", "is_key"), [("SKU", True), ("Artikelnummer", True), ("Age", False)])
def test_a_first_column_of_codes_that_another_table_repeats_is_a_key(links, header, is_key):
    found = links(goods=f"{header},name / 007,Mug / 7,Cap", sales=f"id,{header} / 1,7 / 2,007")
    assert found == ({("sale 1", header.lower(), "Cap"), ("sale 2", header.lower(), "Mug")} if is_key else set())


def test_codes_need_no_name(links):
    found = links(ports="code,name / SBY,Saltby / ESK,Eskholm", trips="id,origin / 1,ESK / 2,SBY")
    assert found == {("trip 1", "origin", "Eskholm"), ("trip 2", "origin", "Saltby")}


@pytest.mark.parametrize("header", ["owner_id", "winner_id"])
def test_a_column_that_could_be_one_of_two_keys_is_named_and_not_followed(links, caplog, header):
    assert not links(users=TEAMS, staff=TEAMS, cups=f"id,name,{header} / 7,Gold,2")
    assert f'cups.csv, column "{header}": it could be a key into staff.id or users.id' in warnings_in(caplog)[0]


def test_a_key_that_finds_no_row_or_several_is_named_and_kept_as_a_value(tmp_path, caplog):
    players = "name,team_id / Ina,1 / Ulf,9 / Tess,3"
    facts = facts_of(folder(tmp_path, teams=f"{TEAMS} / 3,Greens / 3,Greys", players=players))
    assert facts >= {("Ina", "team", "Reds"), ("Ulf", "team id", '"9"'), ("Tess", "team id", '"3"')}
    assert 'players.csv, row 3, column "team_id": "9" is in no row of teams.id' in caplog.text
    assert 'players.csv, row 4, column "team_id": "3" is in several rows of teams.id' in caplog.text


def test_a_table_of_two_keys_is_edges_unless_that_would_lose_a_row_or_a_cell(links):
    tables = {"teams": TEAMS, "cups": "id,name / 1,Gold"}
    assert links(**tables, team_won="cup_id,team_id / 1,2") == {("Blues", "won", "Gold")}
    as_node = {("team won #1", "cup", "Gold"), ("team won #1", "team", "Blues")}
    assert links(**tables, team_won="cup_id,team_id,year / 1,2,1999") == as_node
    assert links(**tables, team_won="cup_id,team_id / 1,2 / 1,2") > as_node


@pytest.mark.parametrize("name", ["UnitPrice", "UNIT_PRICE", "unitprice", "Unit price:", "unit-price"])
def test_a_header_reads_the_same_in_any_case(name):
    assert in_words(name) == "unit price"


@pytest.mark.parametrize(
    ("table", "kind"),
    [
        ("InvoiceLines", "invoice line"),
        ("tbl_Companies", "company"),
        ("addresses_2024-05-01", "address"),
        ("Bills of Lading", "bill of lading"),
        ("status", "status"),
        ("hometowns", "hometown"),
        ("export (2)", "member"),
    ],
)
def test_a_kind_is_the_singular_of_the_tables_name(table, kind):
    assert kind_of(table, "member_id") == kind
