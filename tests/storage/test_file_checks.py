import os

import pytest

from tellapart.storage.digests import checksum, difference

MEGABYTE = 2**20


@pytest.mark.parametrize(("name", "zeroed"), [("model.safetensors", 8), ("neighbours.npy", MEGABYTE // 4)])
def test_zeros_are_noticed_anywhere_in_weights_and_over_a_stretch_of_a_mapped_array(tmp_path, name, zeroed):
    (path := tmp_path / name).write_bytes(content := os.urandom(6 * MEGABYTE))
    recorded = checksum(path)
    assert difference(path, len(content), recorded) is None
    (path := tmp_path / f"copy/{name}").parent.mkdir()
    path.write_bytes(content[:3_000_001] + bytes(zeroed) + content[3_000_001 + zeroed :])
    assert "damaged" in difference(path, len(content), recorded)
