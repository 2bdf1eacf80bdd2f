import json
import os
import sys

import pytest

from runtime.embedded import programs
from runtime.embedded.programs import Programs
from runtime.host.git.bare import BareRepository
from runtime.host.recognising import recognise
from tests.rig.product import Product
from tests.rig.repository import Repository

PYTHON = {
    "pyproject.toml": """
[project]
name = "greeting"
version = "1"
description = "Greets"
dependencies = ["six"]
[dependency-groups]
test = ["idna"]
[build-system]
requires = ["flit_core"]
build-backend = "flit_core.buildapi"
""",
    "src/greeting.py": "import six\nWORD = six.u('old')\n",
    "test_greeting.py": "import greeting, idna\ndef test():\n    assert greeting.WORD == 'new'\n",
}
NODE = {
    "package.json": json.dumps(
        {"scripts": {"test": "node test.js"}, "dependencies": {"is-number": "7.0.0"}}
    ),
    "test.js": "require('assert')(require('is-number')(require('./value.json')))",
    "value.json": '"old"',
}


@pytest.fixture(scope="module")
def product():
    with Product() as own:
        node = Programs(own.home.programs, print).require(programs.NODE)
        own.env["PATH"] = f"{node.parent}:{own.env['PATH']}"
        yield own.start()


@pytest.mark.parametrize(
    ("files", "fix", "toolchain"),
    [
        (PYTHON, ("src/greeting.py", "import six\nWORD = six.u('new')\n"), "Python (pip)"),
        (NODE, ("value.json", "7"), "Node (npm)"),
    ],
    ids=["python", "node"],
)
def test_a_project_with_real_dependencies_builds_and_tests_its_own_tree(
    product, files, fix, toolchain
):
    repository = product.repository(files)
    added = product.try_cli("project", "add", repository.path, "--json")
    assert (
        f"Recognised: {toolchain}" in added.stderr
        and "tests fail on the base commit" in added.stderr
    )
    run = product.launch(f"write(*{fix!r})", json.loads(added.stdout)["id"])
    run.approve().promote()
    assert run.evidence() == [("check", "current"), ("review", "current"), ("promotion", "current")]
    assert repository.files() == {"README.md", *files}


def test_a_proposal_that_does_not_work_is_not_kept(product):
    repository = product.repository({"package.json": "not JSON"})
    added = product.try_cli("project", "add", repository.path, "--json")
    assert "Nothing was kept" in added.stderr
    assert json.loads(added.stdout)["defaults"]["detected"]["setup"] is None


@pytest.mark.parametrize(
    ("files", "setup", "test"),
    [
        ({"go.mod": ""}, "go mod download", "go test ./..."),
        ({"Cargo.toml": ""}, "cargo fetch", "cargo test"),
        (
            {"package.json": NODE["package.json"], "pnpm-lock.yaml": ""},
            "pnpm install --frozen-lockfile",
            "pnpm test",
        ),
        ({"package.json": "{}", "package-lock.json": ""}, "npm ci", None),
        ({"uv.lock": 'name = "pytest"'}, "uv sync --frozen", "uv run --frozen python -m pytest"),
        ({}, None, None),
    ],
)
def test_what_is_proposed(tmp_path, monkeypatch, files, setup, test):
    monkeypatch.setenv("PATH", os.path.dirname(sys.executable), prepend=":")
    _, proposal = recognise(BareRepository(Repository(tmp_path, files).path), "HEAD")
    assert (proposal.setup, proposal.test) == (setup, test)
