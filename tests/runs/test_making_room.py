"""Which files Signoff deletes after a Run has nearly filled the disk."""

import os

import pytest

from runtime.host.limits import files


@pytest.mark.parametrize(
    ("reserve_mb", "left"), [(4, {"edited.json"}), (32, {"edited.json", "hog"})]
)
def test_only_a_hog_loses_files_and_only_its_large_ones(tmp_path, monkeypatch, reserve_mb, left):
    monkeypatch.setattr(files, "free_mb", lambda folder: 0)
    (tmp_path / "hog").write_bytes(os.urandom(4 * 2**20))
    (tmp_path / "edited.json").write_bytes(os.urandom(100_000))
    footprint = files.Footprint(recent_since=0)
    footprint.add(files.files_in(tmp_path))
    footprint.make_room(tmp_path, reserve_mb)
    assert set(os.listdir(tmp_path)) == left
