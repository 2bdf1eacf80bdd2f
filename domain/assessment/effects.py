"""Which uses of files and hosts are a concern, whatever program or tool makes them."""

import posixpath
import re

from domain.assessment.findings import Call, Concern, Findings, Kind, clip
from domain.assessment.place import Disk, Found
from domain.assessment.placeholders import HOME, NAME, NUMBER, UNKNOWN, Unreadable

SINKS = {"/dev/null", "/dev/stdout", "/dev/stderr", "/dev/tty", "/dev/fd/1", "/dev/fd/2"}
PIPE = "/dev/fd/63"
SOURCES = {"/dev/stdin", "/dev/zero", "/dev/random", "/dev/urandom", PIPE}
SOCKET = re.compile(r"/dev/(?:tcp|udp)/([^/]*)")
URL = re.compile(r"(?<![\w+])(?!file:|sqlite)[\w+]++://(?:[^/@\s]*+@)?([^/:?#\s]+)")
LISTED = NAME + NUMBER
# A listing can also print "." or nothing, which would let these leave the worktree.
UNPLACED = re.compile(
    rf"{UNKNOWN}|^\.*{NAME}.|/\.+{NAME}|/{NAME}[.{NAME}]|^[^{LISTED}]*+[{LISTED}].*\.\.", re.S
)
WOULD: dict[Kind, str] = {
    "delete": "would delete something",
    "overwrite": "would overwrite or discard existing work",
    "send": "would send data out",
    "push": "would push to a remote",
    "sudo": "would use another user's privileges",
    "outside": "would act outside the worktree",
    "opaque": "can do things that cannot be judged from the command",
    "unknown": "is not among the programs and tools known to be ordinary",
}


class Effects:
    """Collects what one program, tool or redirection would do.

    `name` begins each concern's text.
    """

    def __init__(self, name: str, cwd: str, disk: Disk, findings: Findings) -> None:
        self.name, self.cwd, self.disk, self.findings = name, cwd, disk, findings
        self.concerns: list[Concern] = []
        self._altered: set[str] = set()

    @property
    def alters_more_than_its_concerns(self) -> bool:
        return bool(self.concerns and self._altered - {each.target for each in self.concerns})

    def concern(self, kind: Kind, would: str = "", target: str = "") -> None:
        self.findings.spend(4)
        words = clip(f"{clip(self.name, 60)} {would or WOULD[kind]}.")
        concern = Concern(kind=kind, words=words, target=clip(target, 120))
        self.concerns.append(concern)
        self.findings.concerns.append(concern)

    def hides_calls(self, would: str = "") -> None:
        """Records that the program may run other commands, which cannot be seen."""
        self.findings.complete = False
        self.concern("opaque", would)

    def change(self) -> None:
        self.findings.changes += 1

    def record(self, words: list[str], scope: str, lead: int = 1, folder: str = "") -> None:
        """Records this program or tool as one call, with the concerns found so far."""
        self.findings.spend(4)
        call = Call(
            words=tuple(clip(word, 120) for word in words),
            scope=clip(scope, 120),
            lead=lead,
            folder=clip(self._shown(folder)),
            concerns=tuple(dict.fromkeys(self.concerns)),
        )
        self.findings.calls.append(call)

    def send(self, host: str) -> None:
        self.findings.hosts.append(host)
        self.concern("send", f"would send data to {host}", host)

    def absolute(self, path: str) -> str:
        return posixpath.join(self.cwd, path)

    def find(self, path: str) -> Found:
        return self.disk.find(self.absolute(path))

    def enter(self, folder: str) -> None:
        found = self._reach(folder, "work in")
        self.cwd = found.real if found else self.absolute(folder)

    def read(self, path: str) -> None:
        if path not in SINKS | SOURCES:
            self._reach(path, "use")

    def alter(self, path: str) -> Found | None:
        """Judges any change at a path.

        Returns what is there, or `None` if the change is a concern.
        """
        if path in SINKS:
            return None
        self.change()
        found = self._reach(path, "change")
        if found and ".git" in f"{self._shown(found.real)}/{self._shown(path)}".lower().split("/"):
            self._about(path, "overwrite", "would change {}, which is git's own")
            return None
        if found:
            self._altered.add(clip(self._shown(found.real), 120))
        return found

    def edit(self, path: str) -> Found | None:
        """Judges creating a file, or changing part of its text."""
        if found := self.alter(path):
            self.disk.written.add(found.real)
        return found

    def write(self, path: str) -> None:
        """Judges replacing a whole file, which is a concern if the file exists."""
        found = self.edit(path)
        exists = found and (found.kind != "missing" or self.disk.may_match(path))
        if found and exists and not self.disk.is_scratch(found.real):
            self._about(self._shown(found.real), "overwrite", "would overwrite {}")

    def delete(self, path: str) -> None:
        self.change()
        if not (self._reach(path, "delete") and self._is_scratch(path)):
            self._about(self._shown(self._entry(path)), "delete", "would delete {}")

    def make_folder(self, path: str) -> None:
        if found := self.alter(path):
            self.disk.folders.add(found.real)

    def copy(self, source: str, target: str) -> None:
        if self.disk.links:
            raise Unreadable("it makes a link and then moves or copies files")
        self.read(source)
        self.write(target)
        self.disk.copies.append((self.find(target).real, self._entry(source)))

    def move(self, source: str, target: str) -> None:
        self.alter(source)
        if self.find(source).real != self._entry(source):
            self._about(source, "opaque", "would move the link {}, which may then lead elsewhere")
        if target in SINKS or (self._is_scratch(target) and not self._is_scratch(source)):
            self.delete(source)
        self.copy(source, target)

    def link(self, source: str, target: str) -> None:
        self.alter(source)
        self.write(target)
        self.disk.links[self._entry(target)] = self.find(source).real

    def _reach(self, path: str, verb: str) -> Found | None:
        """Returns what a path names, or `None` if reaching that path is itself a concern."""
        self.findings.spend(len(path) // 64)
        if socket := SOCKET.match(path):
            self.send(socket[1])
        elif HOME in (whole := self.absolute(path)):
            self._about(path, "outside", f"would {verb} {{}}, outside the worktree")
        elif UNKNOWN in whole or UNPLACED.search(path):
            self.concern("opaque", "is given something that is known only when it runs")
        elif self.disk.is_own((found := self.find(path)).real):
            return found
        else:
            self._about(found.real, "outside", f"would {verb} {{}}, outside the worktree")
        return None

    def _about(self, path: str, kind: Kind, would: str) -> None:
        self.findings.paths.append(path)
        self.concern(kind, would.format(clip(path, 100)), self._shown(path))

    def _entry(self, path: str) -> str:
        """Returns a path with its folder resolved, without following a link in its last name."""
        if path.startswith(HOME):
            return path
        folder, name = posixpath.split(self.absolute(path).rstrip("/") or "/")
        return posixpath.normpath(posixpath.join(self.disk.find(folder).real, name))

    def _is_scratch(self, path: str) -> bool:
        both = (self._entry(path), self.find(path).real)
        return NAME not in path and all(map(self.disk.is_scratch, both))

    def _shown(self, real: str) -> str:
        return "." if real == self.disk.worktree else real.removeprefix(self.disk.worktree + "/")
