"""The product as it is installed: outside the checkout, with nothing shared but the machine."""

import os
import pwd
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.rig.product import Product, Run, eventually
from tests.rig.repository import Repository

CHECKOUT = Path(__file__).parents[2]
UV = Path(sys.executable).with_name("uv")


def uv(*arguments):
    subprocess.run([UV, "--quiet", *map(str, arguments)], check=True, umask=0o022)


def public_python():
    """One that an ordinary user can run too, which one under /root is not."""
    for folder in [Path(sys.executable).resolve().parent, *map(Path, os.get_exec_path())]:
        python = (folder / "python3").resolve()
        if python.exists() and all(each.stat().st_mode & 0o001 for each in python.parents):
            new_enough = [python, "-c", "import sys; sys.exit(sys.version_info < (3, 11))"]
            if subprocess.run(new_enough).returncode == 0:
                return python
    raise AssertionError("Root needs a Python 3.11 outside /root to try an ordinary user's install")


def install(product, source):
    listed = Repository(CHECKOUT).git(
        "ls-files", "-z", "--cached", "--others", "--exclude-standard"
    )
    names = [name for name in listed.split("\0") if (CHECKOUT / name).is_file()]
    copy = Repository(
        product.folder / "source", {name: (CHECKOUT / name).read_bytes() for name in names}
    )
    requirement = f"git+{copy.path.as_uri()}"
    if source == "wheel":
        uv("build", "--wheel", "--out-dir", product.folder / "dist", copy.path)
        [requirement] = (product.folder / "dist").glob("*.whl")
    uv(
        "venv",
        "--python",
        public_python() if os.geteuid() == 0 else sys.executable,
        product.folder / "venv",
    )
    uv(
        "pip",
        "install",
        "--link-mode=copy",
        "--python",
        product.folder / "venv/bin/python",
        requirement,
    )
    shutil.rmtree(copy.path)
    # As pip would leave it. A user who cannot write here would compile it all at each start.
    compiling = "import signoff.cli, signoff.host, signoff.server, signoff.stack"
    subprocess.run([product.folder / "venv/bin/python", "-Ic", compiling], check=True, umask=0o022)
    product.program = product.folder / "venv/bin/signoff"


def become_ordinary(product):
    nobody = pwd.getpwnam("nobody")
    os.chown(product.folder, nobody.pw_uid, nobody.pw_gid)
    product.as_user = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
    product.env |= {"HOME": str(product.folder / "user"), "PATH": os.defpath}
    product.env.pop("SIGNOFF_PROGRAMS", None)


@pytest.mark.timeout(500)
@pytest.mark.parametrize(("source", "ordinary"), [("wheel", True), ("git URL", False)])
def test_the_installed_demo_runs_and_survives_down_and_up(source, ordinary):
    with Product() as product:
        install(product, source)
        if ordinary and os.geteuid() == 0:
            become_ordinary(product)
        demo = product.cli("demo", "--json")
        product.connect()
        assert product.http.get(f"{product.url}/htmx/htmx.min.js").status_code == 200
        run = Run(product, product.get("/runs")["items"][0]["id"])
        for _ in range(2):
            run.request().answer("allow").reaches("delivered")
        run.request("review")
        eventually(lambda: len(product.get("/inbox")["items"]) == 4)
        before = [product.get(path) for path in ("/inbox", f"/runs/{run.id}", "/projects")]

        product.cli("down")
        assert product.processes() == []
        product.up()
        assert [product.get(path) for path in ("/inbox", f"/runs/{run.id}", "/projects")] == before
        run.approve().promote()
        assert "divmod" in Path(demo["repository"], "bill.py").read_text()


def test_a_home_that_only_its_owner_can_enter_works():
    with Product() as product:
        product.folder.chmod(0o700)
        product.start().launch().approve().promote()
