"""Saved arrays come back as they were, from memory that processes share."""

import sys

import numpy as np
import psutil
import pytest

from cartgraph.core.data import storage
from cartgraph.core.errors import ModelError

ARRAYS = {
    "flags": np.array([True, False, True]),
    "bytes": np.arange(3, dtype=np.uint8),
    "halves": np.arange(3, dtype=np.float16),
    "table": np.arange(-3, 3, dtype=np.int64).reshape(2, 3).T,
    "empty": np.zeros((0, 4), np.float32),
    "scalar": np.array(2.5),
}


def test_arrays_survive_changes_in_memory_and_a_new_file_in_their_place(tmp_path):
    storage.save(tmp_path, "model", 1, ARRAYS)
    changed, loaded = (storage.load(tmp_path, "model", 1) for _ in range(2))
    changed["table"][:] = 0
    storage.save(tmp_path, "model", 1, {})
    for name, array in ARRAYS.items():
        np.testing.assert_array_equal(loaded[name], array, strict=True)
        assert loaded[name].flags.aligned


@pytest.mark.skipif(sys.platform != "linux", reason="It reads Linux's memory maps.")
def test_reading_an_array_makes_no_private_copy(tmp_path):
    storage.save(tmp_path, "model", 1, {"weights": np.ones(2**18)})
    weights = storage.load(tmp_path, "model", 1)["weights"]
    assert weights.sum() == 2**18
    [mapped] = [region for region in psutil.Process().memory_maps() if region.path.startswith(str(tmp_path))]
    assert mapped.rss >= weights.nbytes and mapped.anonymous == 0


def test_a_truncated_file_is_reported(tmp_path):
    storage.save(tmp_path, "model", 1, ARRAYS)
    file = tmp_path / "model.safetensors"
    file.write_bytes(file.read_bytes()[:-4])
    with pytest.raises(ModelError, match="damaged"):
        storage.load(tmp_path, "model", 1)
