"""What the first release, 0556721, stored still opens and gives the same outputs, and its programs still run."""

import pytest

from support.observing import OBSERVATIONS, observe_interface
from support.releases import assert_holds, unpack


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    return unpack("0556721", tmp_path_factory.mktemp("released"))


@pytest.mark.filterwarnings("error:.*saved with other code")
@pytest.mark.parametrize("name", OBSERVATIONS)
def test_stored_folders_give_their_recorded_outputs(release, name, monkeypatch):
    folder, recorded = release
    monkeypatch.chdir(folder)
    monkeypatch.setattr("tellapart.inference.answering.LEAST_EFFECT", 1e-4)  # Weaker facts were listed then.
    assert_holds(OBSERVATIONS[name](), recorded[name], name)


def test_public_names_commands_and_flags_stay(release):
    old, now = release[1]["interface"], observe_interface()
    assert set(old["names"]) <= set(now["names"])
    for command, flags in old["flags"].items():
        assert set(flags) <= set(now["flags"][command]), command


def test_a_call_written_for_a_release_binds_as_it_did(release):
    now = observe_interface()["signatures"]
    for name, old in release[1]["interface"]["signatures"].items():
        if name.partition(".")[0] == "TellapartArguments":  # The stock fields before ours are transformers' to change.
            old = old[next((at for at, it in enumerate(old) if it["name"] == "new_layers_learning_rate"), 0) :]
        else:
            by_position = [[it["name"] for it in own if it["kind"].startswith("POS")] for own in (old, now[name])]
            assert by_position[1][: len(by_position[0])] == by_position[0], name
        current = {it["name"]: it for it in now[name]}
        for parameter in old:
            assert parameter["name"] in current, (name, parameter)
            assert parameter["default"] in ("required", current[parameter["name"]]["default"]), (name, parameter)
        known = {it["name"] for it in old}
        added = [it for key, it in current.items() if key not in known and not it["kind"].startswith("VAR")]
        passed_on = any(it["kind"] == "VAR_POSITIONAL" for it in old)  # Its base class required them then too.
        assert passed_on or all(it["default"] != "required" for it in added), name
