"""The repositories that Signoff fetches from and pushes to: a project's own, and its forge."""

from dataclasses import dataclass, field
from typing import ClassVar

from domain.refusals import Invalid, Refusal
from domain.run.jobs.outcomes import Base
from runtime.forges import connect
from runtime.host.git.command import GitFailed, git
from runtime.host.git.storage.bare import BareRepository
from runtime.host.git.storage.eviction import evict_stale_commits
from runtime.host.git.storage.store import Store
from runtime.host.git.user_repository.origin import Origin
from schemas.host.branches import Upstream

UNFETCHABLE = (
    "The repository cannot be fetched. Check its address and your access to it. "
    "A partial clone must be added by its URL, and SHA-256 is not supported."
)


@dataclass(frozen=True)
class Remote:
    REFS: ClassVar[str] = "refs/remotes/origin"
    local: BareRepository
    """The repository into which objects are fetched, and from which they are pushed."""
    url: str = field(repr=False)
    env: dict[str, str] = field(default_factory=dict, repr=False)

    @classmethod
    def of(cls, local: BareRepository, upstream: Upstream) -> "Remote":
        """Returns the remote to which a project's branches are published.

        A forge's token goes into the environment, where `ps` does not show it.
        """
        if not upstream.forge:
            return cls(local, Origin(upstream.repository).remote())
        with connect(upstream.forge, upstream.token) as forge:
            settings = {"http.extraHeader": forge.git_header, "http.followRedirects": "false"}
        if forge.git_url.startswith("http:"):  # No proxy may see a token in the clear.
            settings["http.proxy"] = ""
        env = {"GIT_CONFIG_COUNT": str(len(settings))}
        for n, (key, value) in enumerate(settings.items()):
            env |= {f"GIT_CONFIG_KEY_{n}": key, f"GIT_CONFIG_VALUE_{n}": value}
        return cls(local, forge.git_url, env)

    def branches(self) -> list[str]:
        listed = self._git("ls-remote", "--heads", "--", self.url).splitlines()
        return [line.partition("\trefs/heads/")[2] for line in listed]

    @classmethod
    def ref_of(cls, branch: str) -> str:
        """Returns a branch's local ref. Slashes are escaped, so `a` and `a/b` cannot collide."""
        return f"{cls.REFS}/{branch.replace('/', '%2F')}"

    def tip(self, branch: str) -> Base | None:
        """Fetches one branch, and returns its tip or None. This is safe to repeat after a crash."""
        before = self.local.find(ours := self.ref_of(branch))
        options = ("--no-tags", "--no-write-fetch-head", "--update-shallow")
        try:
            with self.local.writing_refs():
                self._git("fetch", *options, "--", self.url, f"+refs/heads/{branch}:{ours}")
        except Refusal:
            if branch in self.branches():
                raise
            return None
        tip = self.local.base(ours)
        if before and before != tip.commit and not self.local.contains(tip.commit, before):
            self.local.set_ref(f"refs/rewritten/{before}", before)  # So that eviction finds it.
        return tip

    def push(self, commit: str, branch: str, expected: str) -> None:
        """Pushes a commit only if the branch is still at `expected`.

        Empty means that it is absent.
        """
        ref = f"refs/heads/{branch}"
        lease = f"--force-with-lease={ref}:{expected}"
        self._git("push", lease, "--no-follow-tags", "--", self.url, f"{commit}:{ref}")

    def _git(self, *arguments: str) -> str:
        try:
            return git(self.local.path, *arguments, as_user=True, env=self.env)
        except GitFailed as failure:
            raise self._refusal(arguments[0], f"\ngit said: {failure.advice}") from None

    def _refusal(self, command: str, details: str) -> Refusal:
        advice = f"The remote refused a {command}. Check its address and your access to it."
        return Refusal("remote_failed", advice + details)


class ProjectRepository(Remote):
    """The repository at the path or URL with which the project was added."""

    REFS = "refs/heads"

    def branches(self) -> list[str]:
        if not (found := super().branches()):
            raise Invalid("no_commits", "The repository has no commits yet. Make a first one.")
        return found

    def fetch(self, branch: str) -> Base:
        if not (tip := self.tip(branch)):
            advice = f"The repository has no branch {branch!r}. Pick another."
            raise Invalid("branch_not_found", advice)
        return tip

    def _refusal(self, command: str, details: str) -> Refusal:
        return Invalid("fetch_failed", UNFETCHABLE + details)


def target_of(store: Store, upstream: Upstream) -> Base:
    """Fetches the target as it is now. A branch that only this Run uses stays in its store."""
    store.ensure()
    store.require_upgraded()
    branch = upstream.target_branch
    same_source = upstream.target_is_remote == upstream.project_is_remote
    is_own = same_source and branch in upstream.project_branches
    local = store.mirror if is_own else store
    if not upstream.target_is_remote:
        tip: Base | None = ProjectRepository(local, upstream.repository).fetch(branch)
    else:
        tip = Remote.of(local, upstream).tip(branch)
    if not tip:
        advice = f"The remote has no branch {branch!r}. Push it, or pick another."
        raise Invalid("branch_not_found", advice)
    store.share_shallow_commits(store.mirror)
    return tip


def refresh_mirror(new: Store, upstream: Upstream) -> dict[str, Base]:
    """Updates the mirror to just the project's branches, and returns the tips the Run can use."""
    own, tips = upstream.but(target_is_remote=upstream.project_is_remote), {}
    new.ensure()
    new.require_upgraded()
    is_current = True
    for branch in own.project_branches:
        try:
            tips[branch] = target_of(new, own.but(target_branch=branch))
        except Refusal as refusal:  # A Run that needs the branch tries again, and gives the cause.
            is_current &= refusal.code == "branch_not_found"
    if tips and is_current:
        source = Remote if own.target_is_remote else ProjectRepository
        evict_stale_commits(new, [source.ref_of(branch) for branch in tips])
    return tips if own == upstream else {}
