"""What the first release, 0556721, stored still opens whole, and gives the same outputs."""

import pytest

from support.observing import OBSERVATIONS
from support.releases import assert_holds, unpack


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    folder, recorded = unpack("0556721", tmp_path_factory.mktemp("released"))
    # Its contrastive facts took "pen" for an echo of "open". Where a question has both, only the answer must stay.
    reader, (one, [listed]) = recorded["reader"], recorded["own code"]["pipeline reader"]
    for result in (reader["ask"], reader["predict"][5], one, listed):
        result["probabilities"] = pytest.approx(result["probabilities"], abs=0.002)
        result.pop("evidence", None)
    for result in (recorded["cpace"]["ask"], recorded["own code"]["pipeline cpace"][0]):
        result["evidence"] |= {
            "facts": [],
            "facts_against": [],
        }  # It weighed them as if the explanation rested on none.
    return folder, recorded


@pytest.mark.parametrize("name", OBSERVATIONS)
def test_stored_folders_give_their_recorded_outputs(release, name, monkeypatch):
    folder, recorded = release
    monkeypatch.chdir(folder)
    monkeypatch.setattr("tellapart.inference.row_answering.LEAST_EFFECT", 1e-4)  # Weaker facts were listed then.
    assert_holds(OBSERVATIONS[name](), recorded[name], name)
