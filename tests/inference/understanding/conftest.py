import pytest

from support.asking import Asker
from support.harbour import TRIPLES, write_database


@pytest.fixture(scope="session")
def harbour(tmp_path_factory):
    folder = tmp_path_factory.mktemp("harbour")
    return Asker(write_database(folder / "harbour.sqlite"), folder)


@pytest.fixture(scope="session")
def firms(tmp_path_factory):
    return Asker(TRIPLES, tmp_path_factory.mktemp("firms"))
