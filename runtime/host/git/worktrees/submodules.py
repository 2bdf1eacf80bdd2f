"""Fills in a new worktree's submodules, from the user's own copies where there are any."""

from pathlib import Path
from tempfile import TemporaryDirectory

from domain.refusals import Refusal
from runtime.host.git.command import GitFailed, git, try_git
from runtime.host.git.user_repository.origin import Origin
from schemas.mask import without_credentials


def add_submodules(folder: Path, origin: Origin) -> None:
    listed = try_git(folder, "config", "-z", "-f", ".gitmodules", "--get-regexp", r"\.path$") or ""
    for key, _, path in (entry.partition("\n") for entry in listed.split("\0") if entry):
        if not git(folder, "ls-files", "--", path):
            continue
        url_key = key.removesuffix("path") + "url"
        source = _fetch(folder, origin, path, url_key)
        add_submodules(folder / path, source)
        git(folder, "config", url_key, without_credentials(source.location))
        git(folder / path, "config", "remote.origin.url", without_credentials(source.location))


def _fetch(folder: Path, origin: Origin, path: str, url_key: str) -> Origin:
    own_copy = origin.checkout and Origin(str(origin.checkout / path)).checkout
    local = ["-c", "protocol.file.allow=always"] if origin.checkout else []
    try:
        with TemporaryDirectory(dir=folder) as pinned:
            if own_copy:
                _copy_history(own_copy, git(folder, "rev-parse", f"HEAD:{path}"), Path(pinned))
                git(folder, "config", url_key, pinned)
            remote = ("-c", f"remote.origin.url={origin.remote()}")
            git(folder, *remote, "submodule", "init", "--", path)
            git(folder, *local, "submodule", "update", "--checkout", "--", path, as_user=True)
    except GitFailed as failure:
        advice = f"The submodule {path} cannot be fetched. Mend that, or set `submodules: false`."
        raise Refusal("submodule_failed", f"{advice}\n{failure.advice}") from None
    return Origin(str(own_copy) if own_copy else git(folder, "config", url_key))


def _copy_history(source: Path, commit: str, into: Path) -> None:
    """Copies the pinned commit's history and tags. The user's other branches stay private."""
    git(into, "init", "--template=", "--bare", "--initial-branch=main")
    fetch = ("-c", "protocol.version=2", "fetch", "--update-shallow", "--no-recurse-submodules")
    wanted = (str(source), f"{commit}:refs/heads/main")
    if try_git(into, *fetch, *wanted, as_user=True) is None:
        git(into, *fetch, "--depth=1", *wanted, as_user=True)  # A partial clone lacks older files.
