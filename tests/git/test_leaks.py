from types import SimpleNamespace

import pytest

from domain.refusals import Refusal
from runtime.host.git import leaks
from tests.rig.repository import Repository


def test_a_secret_is_found_across_the_chunks_that_it_is_read_in(tmp_path, monkeypatch):
    monkeypatch.setattr(leaks, "CHUNK_BYTES", 5)
    repository = Repository(tmp_path / "repository", {"a": "a\n"})
    repository.write({"b": "key = sk-0123456789\n"})
    repository.git("add", "b")
    repository.git("commit", "-m", "Add b")
    mirror = SimpleNamespace(path=repository.path)
    leaks.refuse_secrets(mirror, "HEAD", "HEAD~", {"KEY": "sk-9876543210"})
    with pytest.raises(Refusal, match="KEY is in b"):
        leaks.refuse_secrets(mirror, "HEAD", "HEAD~", {"KEY": "sk-0123456789"})
