from types import SimpleNamespace

import pytest

from domain.refusals import Refusal
from runtime.host.secrets import leaks
from schemas.held import Finder, inflated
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


def test_a_secret_is_found_in_the_pack_of_commits_that_a_person_returns(tmp_path):
    files = {str(number): f"key = sk-0123456789-{number}\n" * 9 for number in range(30)}
    repository = Repository(tmp_path / "repository", files | {"last": "sk-the-last-one" * 9})
    repository.git("repack", "-ad")
    [pack] = (each.read_bytes() for each in repository.path.glob(".git/objects/pack/*.pack"))
    finder = Finder(
        {"KEY": "sk-0123456789", "LAST": "one" + "sk-the-last-one" * 2, "NO": "sk-none"}
    )
    finder.see(pack)
    assert not finder.found
    for chunk in inflated(pack):
        finder.see(chunk)
    assert set(finder.found.values()) == {"KEY", "LAST"}
