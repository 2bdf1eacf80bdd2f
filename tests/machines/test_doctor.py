"""The doctor against real sandboxes, some of them broken by a wrapper around bubblewrap."""

import json
import os
import sys

import pytest
import uvloop

from domain.network import Access
from domain.refusals import Refusal
from runtime.embedded.programs import BUBBLEWRAP
from runtime.host.context import HostContext
from runtime.host.network.egress import Egress
from runtime.host.sandbox import self_checks

WRAPPER = """#!{python} -IS
import os, sys
given = sys.argv[1:]
if given != ["--version"]:
    {change}
os.execv({real!r}, ["bwrap", *given])
"""


@pytest.fixture
def wrap(programs):
    """Puts a bwrap into a folder. It runs a line of Python, and then the real one."""
    real = programs.find(BUBBLEWRAP)

    def write(folder, change):
        python = os.path.realpath(sys.executable)
        (folder / "bwrap").write_text(WRAPPER.format(python=python, change=change, real=str(real)))
        (folder / "bwrap").chmod(0o755)
        return folder / "bwrap"

    return write


@pytest.fixture
def context(tmp_path, programs, monkeypatch):
    (tmp_path / "bin").mkdir()
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")
    return HostContext.under(tmp_path / "home", programs)


def test_a_readable_home_is_found(context, wrap, tmp_path):
    home = str(tmp_path / "home")
    wrap(
        tmp_path / "bin",
        f"at = given.index('--remount-ro'); given[at:at] = {['--ro-bind', home, home]}",
    )
    with pytest.raises(Refusal, match="read a file in Signoff's home"):
        uvloop.run(self_checks.hides_the_home(context))
    assert [each.name for each in (tmp_path / "home").iterdir()] == ["host"]


def test_a_shared_network_is_found(context, monkeypatch):
    added_to = Egress.added_to

    def opened(egress, box):
        egress.access = Access(is_open=True)
        return added_to(egress, box)

    monkeypatch.setattr(Egress, "added_to", opened)
    with pytest.raises(Refusal, match="reached a listener on this machine's loopback"):
        uvloop.run(self_checks.hides_loopback(context))


def test_a_proxy_that_passes_private_addresses_is_found(context, monkeypatch):
    for module in ("domain.network", "runtime.host.network.upstream"):
        monkeypatch.setattr(f"{module}.is_private", lambda *_: False)
    with pytest.raises(Refusal, match="loopback through the proxy"):
        uvloop.run(self_checks.proxy_refuses_loopback(context))


@pytest.mark.parametrize("name", self_checks.SELF_CHECKS)
def test_nothing_is_proved_by_an_attempt_that_never_ran(context, wrap, tmp_path, name):
    wrap(tmp_path / "bin", "sys.exit('It broke.')")
    with pytest.raises(Refusal, match="It broke"):
        uvloop.run(self_checks.SELF_CHECKS[name](context))


@pytest.mark.drill
def test_the_doctor_follows_a_machine_as_it_is_mended(
    own_product, wrap, programs, tmp_path, monkeypatch
):
    """The host runs throughout, and takes whichever bubblewrap is there now."""
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    product = own_product()

    def verdicts():
        found = json.loads(product.try_cli("doctor", "--json").stdout)["items"]
        return {each["name"]: each["advice"] for each in found if not each["ok"]}, len(found)

    wrap(tmp_path, "sys.exit('bwrap: setting up uid map: Permission denied')")
    faults, count = verdicts()
    assert list(faults) == ["sandbox", "runner puppet"] and count == 6
    assert faults["sandbox"].startswith("The sandbox cannot start: bwrap: setting up uid map")

    wrap(
        tmp_path, "'--info-fd' in given or sys.exit('bwrap: No permissions to create a namespace')"
    )
    faults, _ = verdicts()
    assert list(faults) == ["sandbox can hold another sandbox", "runner puppet"]
    assert "its own sandbox inside" in faults["runner puppet"]
    product.add_runner("scripted", scripted=True, check=True)

    (tmp_path / "bwrap").unlink()
    assert verdicts() == ({}, 7 + len(self_checks.SELF_CHECKS))
