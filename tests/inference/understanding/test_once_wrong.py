"""Questions to which a path model alone gives a confident wrong answer."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from support.asking import Asker
from tellapart.demo.world import invent_world

FILES = Path(__file__).parents[2] / "files"
_EMPLOYEES = "SELECT FirstName || ' ' || LastName FROM Employee"
CHINOOK = {
    "Who does Andrew Adams report to?": f"{_EMPLOYEES} WHERE EmployeeId = "
    "(SELECT ReportsTo FROM Employee WHERE LastName = 'Adams')",
    "Which city does Frank Harris live in?": "SELECT City FROM Customer WHERE LastName = 'Harris'",
    "Who was hired after 2003-10-17?": f"{_EMPLOYEES} WHERE date(HireDate) > '2003-10-17'",
    "Which artists are on the Grunge playlist?": "SELECT Artist.Name FROM Artist JOIN Album USING (ArtistId) "
    "JOIN Track USING (AlbumId) JOIN PlaylistTrack USING (TrackId) JOIN Playlist USING (PlaylistId) "
    "WHERE Playlist.Name = 'Grunge'",
    "Who is our oldest employee?": f"{_EMPLOYEES} ORDER BY BirthDate LIMIT 1",
    "list our customers in Brazil": "SELECT FirstName || ' ' || LastName FROM Customer WHERE Country = 'Brazil'",
}


@pytest.fixture(scope="module")
def chinook(real_data, tmp_path_factory):
    path = real_data / "chinook" / "chinook.sqlite"
    with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as connection:
        yield Asker(path, tmp_path_factory.mktemp("chinook")), connection


@pytest.mark.parametrize("question", CHINOOK)
def test_chinook_gives_the_answers_that_sql_gives(chinook, question):
    ask, connection = chinook
    ask.check(question, "|".join(name for (name,) in connection.execute(CHINOOK[question])))


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    facts = invent_world({"train": 80}).triples
    return Asker(facts, tmp_path_factory.mktemp("demo")), facts


def test_the_demos_teams_are_counted_and_followed_for_every_service(demo):
    ask, facts = demo
    for owner, _, service in (it for it in facts if it[1] == "owns"):
        ask.check(f"How many teams audit {service}?", "1")
        audited = [tail for head, relation, tail in facts if (head, relation) == (owner, "audits")]
        ask.check(f"What does the owner of {service} audit?", "|".join(audited))


def test_buying_is_not_taken_for_owning(demo):
    ask, facts = demo
    assert ask(f"Who bought {facts[0][2]}?")["not_understood"] == ["bought"]


@pytest.mark.parametrize(
    ("file", "question", "expected"),
    [
        ("both-ways.csv", "Who owns Zorvex?", "Nazen"),
        ("both-ways.csv", "Who owns Nazen?", ""),
        ("missing-step.csv", "Who audits the things that Bolux owns?", ""),
    ],
)
def test_a_step_is_neither_turned_round_nor_left_out(tmp_path, file, question, expected):
    Asker(FILES / file, tmp_path).check(question, expected)
