"""The README's own commands, in a shell, on a copy of the checkout."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.rig.product import Product, Run, eventually
from tests.rig.repository import Repository

pytestmark = [pytest.mark.drill, pytest.mark.timeout(900)]

CHECKOUT = Path(__file__).parents[2]
README = (CHECKOUT / "README.md").read_text()
# A further block fails here, until a test runs it.
TRY, INSTALL, USE = re.findall(r"```sh\n(.*?)```", README, re.S)


def mentioned(words):
    return re.search(rf"`([^`\n]*{words}[^`\n]*)`", README)[1]


def fresh_clone(product):
    listed = Repository(CHECKOUT).git("ls-files", "-zco", "--exclude-standard").split("\0")
    files = {name: (CHECKOUT / name).read_bytes() for name in listed if (CHECKOUT / name).is_file()}
    return Repository(product.folder / "clone", files).path


def shell(product, script, folder):
    """The user's home is the test's folder, but the machine's package settings still apply."""
    script = re.sub(r"~/|\$HOME/", f"{product.folder}/", script)
    env = {k: v for k, v in os.environ.items() if not k.startswith(("SIGNOFF_", "MAKE"))}
    return subprocess.Popen(
        ["bash", "-ec", script],
        cwd=folder,
        env=env | product.env,
        text=True,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )


def output(process):
    said, _ = process.communicate()
    assert process.returncode == 0, said
    return said


def test_the_demo_starts_and_stops():
    demo, test = TRY.splitlines()
    assert test.startswith("make test ")  # CI runs it.
    with Product() as product:
        clone = fresh_clone(product)
        link = re.search(r"http://\S+/signin\S+", output(shell(product, demo, clone)))[0]
        assert product.http.get(link).status_code == 200
        product.connect()
        eventually(lambda: product.get("/inbox")["items"])
        output(shell(product, mentioned("signoff down"), clone))
        assert product.processes() == []


def test_an_installed_signoff_takes_a_task_to_the_branch():
    with Product() as product:
        clone = fresh_clone(product)
        installed = output(shell(product, f"{INSTALL}\necho $PATH", clone))
        venv = next(product.folder.glob("*/bin/signoff")).parents[1]
        product.env["PATH"] = installed.splitlines()[-1]
        shutil.rmtree(clone)

        [demo] = venv.glob("lib/*/site-packages/signoff/demo")
        sample = (demo / "sample").glob("*.txt")
        repository = product.repository(
            {file.stem.replace("dot-", "."): file.read_text() for file in sample}
        )
        scripted = f"add mine --mount {venv} -- {venv}/bin/python -P {demo}/agent.py"
        assert "add claude" in USE
        with shell(product, USE.replace("add claude", scripted), repository.path) as using:
            for line in using.stdout:
                print(line, end="")
                if launched := re.match(r"Launched (\S+):", line):
                    key = launched[1]
                    product.connect()
                elif asked := re.search(r"`signoff answer (\w+) OPTION`", line):
                    is_review = product.get(f"/requests/{asked[1]}")["kind"] == "review"
                    product.cli("answer", asked[1], "approve" if is_review else "allow")
        assert using.returncode == 0
        output(shell(product, mentioned("signoff promote").replace("KEY", key), repository.path))
        Run(product, key).reaches("done")
        assert "divmod" in (repository.path / "bill.py").read_text()
