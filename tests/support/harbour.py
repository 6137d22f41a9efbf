"""Two small model-written graphs: a database with kinds and values, and triples with neither."""

import sqlite3
from contextlib import closing

_DATABASE = """
CREATE TABLE port (id INTEGER PRIMARY KEY, name TEXT, country TEXT);
INSERT INTO port VALUES (1, 'Eskholm', 'Norway'), (2, 'Saltby', 'Norway'), (3, 'Varmouth', 'Brazil'),
  (4, 'Northquay', 'Chile');
CREATE TABLE boat (id INTEGER PRIMARY KEY, name TEXT, length REAL, colour TEXT, port_id REFERENCES port);
INSERT INTO boat VALUES (1, 'Petrel', 12, 'red', 1), (2, 'Skua', 30, 'blue', 1), (3, 'Fulmar', 18, 'red', 2),
  (4, 'Gannet', 24, 'green', 3), (5, 'Dunlin', 6, 'blue', 3);
CREATE TABLE sailor (id INTEGER PRIMARY KEY, first_name TEXT, last_name TEXT, birth_date DATE, hire_date DATE,
  salary INTEGER, city TEXT, state TEXT, reports_to REFERENCES sailor, boat_id REFERENCES boat);
INSERT INTO sailor VALUES
  (1, 'Ada', 'Quill', '1961-05-02', '2001-03-01', 900, 'Tarnby', 'Ostmark', NULL, 1),
  (2, 'Ben', 'Rusk', '1975-11-20', '2003-10-17', 600, 'Tarnby', 'Ostmark', 1, 1),
  (3, 'Ada', 'Sarn', '1980-01-31', '2003-10-17', 500, 'Welkin', 'Ostmark', 1, 2),
  (4, 'Cora', 'Tovey', '1990-12-24', '2010-06-15', 400, 'Lothin', 'Sudmark', 2, 3),
  (5, 'Dev', 'Ulm', '1998-07-09', '2019-02-11', 300, 'Lothin', 'Sudmark', 2, 1),
  (6, 'Eli', 'Vane', '1985-04-04', '2002-08-30', 600, 'Morvan', 'Sudmark', 3, 4);
CREATE TABLE licence (id INTEGER PRIMARY KEY, name TEXT);
INSERT INTO licence VALUES (1, 'Pilotage'), (2, 'Radar'), (3, 'Towing');
CREATE TABLE sailor_licence (sailor_id REFERENCES sailor, licence_id REFERENCES licence);
INSERT INTO sailor_licence VALUES (1, 1), (1, 2), (2, 2), (4, 2), (4, 3), (6, 3);
"""

TRIPLES = [
    *(("Nazen", "owns", it) for it in ("Zorvex", "Kelmar")),
    ("Zorvex", "owns", "Quilmar"),
    ("Bolux", "owns", "Tusol"),
    *(("Vesk", "audits", it) for it in ("Kelmar", "Tusol")),
    ("Dravik", "audits", "Zorvex"),
    ("Bolux", "audits", "Quilmar"),
    *((it, "located in", "Galdor") for it in ("Nazen", "Vesk")),
    *((it, "located in", "Hestin") for it in ("Bolux", "Dravik")),
    ("Galdor", "borders", "Hestin"),
    ("Hestin", "borders", "Galdor"),
    ("Galdor", "population", "1200"),
    ("Hestin", "population", "45000"),
]


def write_database(path):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(_DATABASE)
    return path
