"""Each usual cause gets its own fix. The complaints are bubblewrap's own words."""

import shlex
from dataclasses import replace
from pathlib import Path

import pytest

from runtime.embedded.programs import BUBBLEWRAP, OWN_BUBBLEWRAP
from runtime.host.sandbox.fixes import Machine

BWRAP = Path("/home/a user/programs/bin/bwrap")
NO_LOOPBACK = "bwrap: loopback: Failed RTM_NEWADDR: Operation not permitted"
NO_MAP = "bwrap: setting up uid map: Permission denied"
NO_NAMESPACE = "bwrap: No permissions to create a new namespace, likely because the kernel…"
NO_ROOM = "bwrap: Creating new namespace failed: nesting depth or … exceeded (ENOSPC)"
NO_PROC = "bwrap: Can't mount proc on /newroot/proc: Operation not permitted"
APPARMOR = "proc/sys/kernel/apparmor_restrict_unprivileged_userns"
UBUNTU, FILTERED = {APPARMOR: "1\n"}, {"proc/self/status": "Name:\tpython\nSeccomp:\t2\n"}


def machine(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return Machine(root, "linux")


@pytest.mark.parametrize(
    ("files", "complaint", "fix"),
    [
        (UBUNTU, NO_LOOPBACK, "apparmor_parser"),
        (UBUNTU | FILTERED, NO_MAP, "apparmor_parser"),
        (UBUNTU | FILTERED, NO_NAMESPACE, "RestrictNamespaces"),
        (UBUNTU, NO_PROC, "ProtectKernel"),
        (UBUNTU, "bwrap: execvp true: No such file or directory", "--no-sandbox"),
        ({APPARMOR: "0\n"}, NO_MAP, "--no-sandbox"),
        ({"proc/sys/kernel/unprivileged_userns_clone": "0\n"}, NO_NAMESPACE, "userns_clone=1"),
        (UBUNTU | {"proc/sys/user/max_net_namespaces": "0\n"}, NO_ROOM, "max_net_namespaces=16384"),
        ({".dockerenv": ""} | FILTERED, NO_NAMESPACE, "seccomp=unconfined"),
        ({".dockerenv": ""}, NO_ROOM, "sysctl user"),
        ({"run/.containerenv": ""}, NO_PROC, "unmask=ALL"),
        ({".dockerenv": ""} | UBUNTU, NO_LOOPBACK, "unprivileged_userns=0"),
    ],
)
def test_the_fix_fits_the_cause(tmp_path, files, complaint, fix):
    assert fix in machine(tmp_path, files).fix(BWRAP, complaint)


def test_a_machine_with_no_bubblewrap_is_told_what_it_can_do():
    assert "package bubblewrap" in Machine(platform="linux").fix(None)
    assert "virtual machine" in Machine(platform="darwin").fix(None)


def test_ubuntus_own_profile_is_suspected_when_only_nesting_fails(tmp_path):
    assert "userns," in machine(tmp_path, {APPARMOR: "0\n"}).fix(BWRAP, NO_MAP, nested=True)


def test_the_profile_is_for_a_copy_of_the_bubblewrap_in_use(tmp_path):
    ubuntu = machine(tmp_path, UBUNTU)
    copy, write, load = map(shlex.split, ubuntu.fix(BWRAP, NO_LOOPBACK).splitlines()[1:])
    assert copy[-2:] == [str(BWRAP), str(OWN_BUBBLEWRAP)]
    assert f" {OWN_BUBBLEWRAP} flags=(unconfined) {{ userns, }}" in write[1]
    assert write[-1] == load[-1]
    assert "install" not in ubuntu.fix(OWN_BUBBLEWRAP, NO_LOOPBACK)


def test_the_copy_is_used_as_soon_as_it_is_there(programs, tmp_path):
    program = replace(BUBBLEWRAP, preferred=tmp_path / "bwrap")
    program.preferred.symlink_to(programs.find(program))
    assert programs.find(program) == program.preferred
