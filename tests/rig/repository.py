import os
import subprocess
from pathlib import Path

ENV = {"GIT_CONFIG_GLOBAL": os.devnull, "PATH": os.environ["PATH"]}
SETTINGS = (
    "-c",
    "user.name=Test",
    "-c",
    "user.email=test@localhost",
    "-c",
    "protocol.file.allow=always",
    "-c",
    "maintenance.auto=false",
)


class Repository:
    def __init__(self, path, files=None, branch="main"):
        self.path = Path(path)
        self.path.mkdir(parents=True, exist_ok=True)
        if not (self.path / ".git").exists():
            self.git("init", f"--initial-branch={branch}")
            self.commit({"README.md": "hello\n"} | (files or {}))

    def git(self, *arguments):
        command = ["git", *SETTINGS, *map(str, arguments)]
        done = subprocess.run(command, cwd=self.path, env=ENV, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def write(self, files):
        for name, text in files.items():
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (self.path / name).write_bytes(text if isinstance(text, bytes) else text.encode())

    def commit(self, files, message="A change"):
        self.write(files)
        self.git("add", "--all")
        self.git("commit", "--message", message)
        return self.git("rev-parse", "HEAD")

    def files(self, revision="main"):
        return set(self.git("ls-tree", "-r", "-z", "--name-only", revision).strip("\0").split("\0"))
