"""A kind of request is one module, and one word in `RequestKind`."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from pkgutil import iter_modules

from domain.request import kinds

ROOT = Path(__file__).parents[2]
TOY = Path(__file__).with_name("toy")
NAME = f"[\"'](?:{'|'.join(kinds.NAMES)})[\"']"
COMPARISON = re.compile(rf"\bkind\b[\"'\])]*,? *(?:[=!]==?|(?:not )?in|\"eq\",) *[(\[{{]?{NAME}")
SERVER_AND_CLIENTS = "domain", "schemas", "projections", "commands", "queries", "web", "signoff"


def test_every_name_has_a_module_and_every_module_a_name():
    assert sorted(each.name for each in iter_modules(kinds.__path__)) == sorted(kinds.NAMES)


def test_every_kind_has_an_icon_that_exists():
    icons = (ROOT / "web/templates/parts/icons.html").read_text()
    for name in kinds.NAMES:
        assert f'id="i-{kinds.kind_of(name).card.icon}"' in icons, name


def test_no_rule_template_script_or_command_compares_the_name_of_a_kind():
    switches = 'request.kind == "network"', 'r["kind"] in ("form",)', '"kind", "eq", "review"'
    assert all(map(COMPARISON.search, switches))
    files = (file for package in SERVER_AND_CLIENTS for file in (ROOT / package).rglob("*"))
    sources = (file for file in files if file.suffix in (".py", ".html", ".js"))
    assert [file for file in sources if COMPARISON.search(file.read_text())] == []


def test_a_new_kind_is_asked_shown_and_answered_with_no_other_edit(tmp_path):
    domain = shutil.copytree(ROOT / "domain", tmp_path / "domain")
    shutil.copy(TOY / "deployment.py", domain / "request/kinds")
    values = domain / "request/values.py"
    values.write_text(values.read_text().replace('"permission",', '"permission", "deployment",'))

    env = os.environ | {"PYTHONPATH": os.pathsep.join([str(tmp_path), str(ROOT)])}
    story = subprocess.run(
        [sys.executable, TOY / "story.py"], env=env, capture_output=True, text=True
    )

    assert story.returncode == 0, story.stderr
    *in_the_terminal, told = story.stdout.splitlines()
    assert in_the_terminal[-3:] == [
        "Customers will see it.",
        "  1. ship: Ship it",
        "  2. deny: Deny",
    ]
    assert told == "A person chose “Ship it”."
