from textwrap import dedent
from types import SimpleNamespace

import pytest

from tests.rig.people import teammate

HOSTILE = '=HYPERLINK("x");@SUM(1) <img src=x onerror="document.title=\'run\'"> \u202e\x1b[2J'


@pytest.fixture(scope="session")
def landed(shared_product):
    """A Run with a permission, a rework and a promotion, and its export with everything."""
    product = shared_product
    repository = product.repository()
    project = product.project(repository, test="echo checked")
    member = teammate(product, "member", project)
    product.post(f"/projects/{project}/rules", effect="deny", command="git push")
    product.post(f"/projects/{project}/secrets", name="KEY", value="canary-4711")
    code = """
        if not os.path.exists('a'):
            say(ask('rm -r build # ' + 'long ' * 100 + 'end'))
        write('a', 'second' if os.path.exists('a') else 'first')
    """
    big = {"name": "big.bin", "body": "AAAA" * 500_000}
    run = member.launch(f"# canary-4711\n{dedent(code)}", project, title=HOSTILE, attachments=[big])
    run.request().answer("allow")
    first = run.request("review").answer("rework", text="+1 more")
    run.approve().promote()
    file = product.folder / "whole.jsonl"
    product.cli("audit", "export", "-o", file, "-p", project, "--artifacts", "--transcripts")
    key = product.get("/audit/key")["fingerprint"]
    return SimpleNamespace(**locals(), title=HOSTILE)
