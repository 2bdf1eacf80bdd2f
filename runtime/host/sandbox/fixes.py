"""Tells the operator how to fix a sandbox that does not start, from its error and the machine."""

import re
import shlex
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from domain.refusals import Refusal
from runtime.embedded.programs import OWN_BUBBLEWRAP

NO_NESTING = "An agent such as Codex cannot start its own sandbox inside Signoff's"
NOT_LINUX = (
    "The sandbox needs Linux. Run Signoff in a Linux virtual machine, or add the runner with "
    "--no-sandbox, which lets its agent do all that you can."
)
NOT_INSTALLED = "Install the package bubblewrap, or run `signoff up`, which downloads it."
CONTAINER = (
    "This container does not let bubblewrap make namespaces and mount /proc. Start it with:\n"
    "  Docker: --security-opt seccomp=unconfined --security-opt apparmor=unconfined "
    "--security-opt systempaths=unconfined\n"
    "  Podman: --security-opt unmask=ALL --security-opt label=disable"
)
CONTAINERS_MACHINE = "\nAppArmor restricts them too, so on the machine that runs the container:\n"
USED_UP = (
    "No more namespaces may be made here. Raise the limits that `sysctl user` shows. If another "
    "sandbox or a wrapper around bubblewrap has lowered them, start Signoff outside that."
)
SERVICE = (
    "Whatever started Signoff restricts its system calls or covers parts of /proc. In a systemd "
    "unit, remove RestrictNamespaces=, RestrictAddressFamilies=, SystemCallFilter= and the "
    "ProtectKernel… settings. If it is another sandbox, start Signoff outside that."
)
UNKNOWN = (
    "The sandbox needs bubblewrap, and a kernel that lets ordinary users make and nest user "
    "namespaces. Without those, add the runner with --no-sandbox, which lets its agent do all "
    "that you can."
)
PROFILE = f"abi <abi/4.0>, profile signoff-bwrap {OWN_BUBBLEWRAP} flags=(unconfined) {{ userns, }}"
"""An AppArmor profile. Whatever starts under it inherits it, and so may nest sandboxes.

The profile names a copy of bubblewrap, because AppArmor applies neither of two profiles that name
one path, and because whoever can write to a profile's path gains what it allows.
"""
PROFILE_FILE = "/etc/apparmor.d/signoff-bwrap"
APPARMOR_SWITCH = "kernel.apparmor_restrict_unprivileged_userns"
NAMESPACES = ("user", "mnt", "pid", "net", "ipc", "uts")
SWITCHES = {
    "kernel.unprivileged_userns_clone": 1,
    **{f"user.max_{kind}_namespaces": 16384 for kind in NAMESPACES},
}
"""The kernel's settings that turn namespaces off when they are 0, and values that turn them on."""
CONTAINER_MARKS = (".dockerenv", "run/.containerenv", "run/secrets/kubernetes.io")
DENIED = re.compile(r"not permitted|permission|namespace", re.IGNORECASE)


@dataclass(frozen=True)
class Machine:
    root: Path = Path("/")
    platform: str = sys.platform

    def fix(self, bwrap: Path | None, complaint: str = "", *, nested: bool = False) -> str:
        """Returns the advice that fits bubblewrap's error on this machine.

        `nested` says that a sandbox starts, and only one inside it does not.
        """
        if self.platform != "linux":
            return NOT_LINUX
        if not bwrap:
            return NOT_INSTALLED
        if not DENIED.search(complaint):
            return UNKNOWN
        is_contained = any((self.root / mark).exists() for mark in CONTAINER_MARKS)
        if off := {name: on for name, on in SWITCHES.items() if self._setting(name) == "0"}:
            where = " on the machine that runs this container" if is_contained else ""
            return f"The kernel has namespaces switched off. Run this{where}:\n{_sysctl(off)}"
        if "ENOSPC" in complaint:
            return USED_UP
        apparmor = self._setting(APPARMOR_SWITCH)
        if is_contained:
            lifted = CONTAINERS_MACHINE + _sysctl({APPARMOR_SWITCH: 0})
            return CONTAINER + (lifted if apparmor == "1" else "")
        is_filtered = re.search(r"^Seccomp:\s+2", self._read("proc/self/status"), re.MULTILINE)
        # AppArmor lets the namespace be made, and denies what comes next.
        if "mount proc" in complaint or (is_filtered and "namespace" in complaint):
            return SERVICE
        # Ubuntu's profile for bubblewrap forbids nesting even while the switch is off.
        if apparmor == "1" or (apparmor and nested):
            return _apparmor(bwrap)
        return SERVICE if is_filtered else UNKNOWN

    def _setting(self, name: str) -> str:
        return self._read(f"proc/sys/{name.replace('.', '/')}")

    def _read(self, path: str) -> str:
        with suppress(OSError):
            return (self.root / path).read_text().strip()
        return ""


def unavailable(bwrap: Path | None, complaint: str, *, nested: bool = False) -> Refusal:
    fault = NO_NESTING if nested else "The sandbox cannot start"
    fix = Machine().fix(bwrap, complaint, nested=nested)
    return Refusal("sandbox_unavailable", f"{fault}: {complaint}\n{fix}")


def _apparmor(bwrap: Path) -> str:
    copy = f"  sudo install -D {shlex.quote(str(bwrap))} {OWN_BUBBLEWRAP}\n"
    return (
        "AppArmor restricts user namespaces here. Give Signoff a copy of bubblewrap with a profile "
        "of its own. Signoff uses it at once, with no restart:\n"
        f"{'' if bwrap == OWN_BUBBLEWRAP else copy}"
        f"  echo '{PROFILE}' | sudo tee {PROFILE_FILE}\n"
        f"  sudo apparmor_parser --replace {PROFILE_FILE}"
    )


def _sysctl(values: dict[str, int]) -> str:
    lines = " ".join(f"{name}={value}" for name, value in values.items())
    file = "/etc/sysctl.d/99-signoff.conf"
    return f"  printf '%s\\n' {lines} | sudo tee -a {file}\n  sudo sysctl -p {file}"
