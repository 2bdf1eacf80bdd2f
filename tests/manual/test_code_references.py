"""The pages for contributors name files and functions. Each of those must exist."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PACKAGES = "domain|schemas|projections|commands|queries|runtime|web|signoff|tests"
PATH = re.compile(rf"`((?:{PACKAGES})/[a-z_./]*)`")
STEP = re.compile(r"^\| `([\w/]+\.py)` \| `(\w+)` \|", re.MULTILINE)


@pytest.mark.parametrize("page", ["CONTRIBUTING.md", "docs/architecture.md"])
def test_each_path_exists(page):
    paths = PATH.findall((ROOT / page).read_text())
    assert len(paths) > 20
    assert [each for each in paths if not (ROOT / each).exists()] == []


def test_each_step_of_an_answer_is_in_the_file_that_the_page_names():
    steps = STEP.findall((ROOT / "docs/architecture.md").read_text())
    assert len(steps) > 15
    for path, name in steps:
        assert re.search(rf"(def|class) {name}\b", (ROOT / path).read_text()), (path, name)
