"""The product as it is installed: outside the checkout, with nothing shared but the machine."""

import os
import pwd
from pathlib import Path

import pytest

from tests.rig import flows
from tests.rig.installing import install_checkout
from tests.rig.product import Product, Run, eventually


def become_ordinary(product):
    nobody = pwd.getpwnam("nobody")
    os.chown(product.folder, nobody.pw_uid, nobody.pw_gid)
    product.as_user = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
    product.env |= {"HOME": str(product.folder / "user"), "PATH": os.defpath}
    product.env.pop("SIGNOFF_PROGRAMS", None)


@pytest.mark.timeout(500)
@pytest.mark.parametrize(("source", "ordinary"), [("wheel", True), ("git URL", False)])
def test_the_installed_demo_runs_and_survives_down_and_up(source, ordinary):
    with Product(network_hold_seconds=0.2) as product:
        install_checkout(product, source)
        if ordinary and os.geteuid() == 0:
            become_ordinary(product)
        demo = product.cli("demo", "--json")
        product.connect()
        assert product.http.get(f"{product.url}/htmx/htmx.min.js").status_code == 200
        run = Run(product, product.get("/runs")["items"][0]["id"])
        for _ in range(2):
            run.request().answer("allow").reaches("delivered")
        run.request("review")
        eventually(lambda: len(product.get("/inbox")["items"]) == 5)
        eventually(lambda: any(each["parked"] for each in product.get("/inbox")["items"]))
        before = [product.get(path) for path in ("/inbox", f"/runs/{run.id}", "/projects")]

        product.cli("down")
        assert product.processes() == []
        product.up()
        assert [product.get(path) for path in ("/inbox", f"/runs/{run.id}", "/projects")] == before
        run.approve().promote()
        assert "divmod" in Path(demo["repository"], "bill.py").read_text()
        leaves_nothing_of_read_only_folders(product, run["project_id"])


def leaves_nothing_of_read_only_folders(product, project):
    """Root can remove any folder, so only an ordinary user would notice."""
    folders = '"$TMPDIR"/a/b "$XDG_CACHE_HOME"/a/b node_modules/a/b'
    lock = (
        f"for each in {folders}; do mkdir -p $each; touch $each/c; chmod a-w $each $each/..; done"
    )
    product.change(project, setup={"setup": "touch $XDG_CACHE_HOME/download"})
    build = flows.command("build", f"touch new; {lock}", "check")
    run = flows.launch(product, build, flows.command("check", lock, type="check"), project=project)
    run.approve().promote()
    assert not run.worktree.with_name("check").exists()
    assert not list(product.home.path.glob("host/temp/*/a"))


def test_a_home_that_only_its_owner_can_enter_works():
    with Product() as product:
        product.folder.chmod(0o700)
        product.start().launch().approve().promote()
