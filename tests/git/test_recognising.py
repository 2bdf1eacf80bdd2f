import pytest

from runtime.host.git.storage.bare import BareRepository
from runtime.host.work.setup_detection import detect_setup
from tests.rig.repository import Repository


@pytest.mark.parametrize("name", ["requirements/tests.txt", "requirements"])
def test_pinned_test_requirements_are_found_in_their_folder(tmp_path, name):
    repository = Repository(tmp_path / "repository", {"setup.py": "", name: "pytest==7.4.0"})
    _, proposal = detect_setup(BareRepository(repository.path / ".git"), "HEAD")
    assert ("-r requirements" in proposal.setup) == name.endswith(".txt")
