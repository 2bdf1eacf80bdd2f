"""Where branches are published: the project's forge, or else its repository's own remote."""

from dataclasses import dataclass, field

from domain.refusals import Invalid, Refusal
from domain.run.outcomes import Base
from domain.values import digest
from runtime.forges import connect
from runtime.host.git.mirror import Mirror
from runtime.host.git.origin import Origin
from runtime.host.git.running import GitFailed, git
from schemas.host.branches import Upstream


@dataclass(frozen=True)
class Remote:
    mirror: Mirror
    url: str = field(repr=False)
    env: dict[str, str] = field(default_factory=dict, repr=False)

    @classmethod
    def of(cls, mirror: Mirror, upstream: Upstream) -> "Remote":
        """The token goes in the environment, where no other user's `ps` shows it."""
        if not upstream.forge:
            return cls(mirror, Origin(upstream.repository).remote())
        with connect(upstream.forge, upstream.token) as forge:
            settings = {"http.extraHeader": forge.git_header, "http.followRedirects": "false"}
        if forge.git_url.startswith("http:"):  # No proxy may see a token in the clear.
            settings["http.proxy"] = ""
        env = {"GIT_CONFIG_COUNT": str(len(settings))}
        for n, (key, value) in enumerate(settings.items()):
            env |= {f"GIT_CONFIG_KEY_{n}": key, f"GIT_CONFIG_VALUE_{n}": value}
        return cls(mirror, forge.git_url, env)

    def tip(self, branch: str) -> Base | None:
        theirs, ours = f"refs/heads/{branch}", f"refs/signoff/remote/{digest(branch.encode())}"
        if theirs not in self._git("ls-remote", "--", self.url, theirs).split():
            return None
        options = ("--no-tags", "--no-write-fetch-head", "--update-shallow")
        self._git("fetch", *options, "--", self.url, f"+{theirs}:{ours}")
        return self.mirror.base(ours)

    def push(self, commit: str, branch: str, expected: str) -> None:
        """Only if the branch still stands at `expected`, or is absent for an empty one."""
        ref = f"refs/heads/{branch}"
        lease = f"--force-with-lease={ref}:{expected}"
        self._git("push", lease, "--no-follow-tags", "--", self.url, f"{commit}:{ref}")

    def _git(self, *arguments: str) -> str:
        try:
            return git(self.mirror.path, *arguments, as_user=True, env=self.env)
        except GitFailed as failure:
            advice = (
                f"The remote refused a {arguments[0]}. Check its address and your access to it."
            )
            raise Refusal("remote_failed", f"{advice}\ngit said: {failure.advice}") from None


def target_of(mirror: Mirror, upstream: Upstream) -> Base:
    """As it is now. Callers take turns."""
    if not upstream.target_is_remote:
        mirror.fetch(Origin(upstream.repository))
        return mirror.tip(upstream.target_branch)
    if not (tip := Remote.of(mirror, upstream).tip(upstream.target_branch)):
        advice = f"The remote has no branch {upstream.target_branch!r}. Push it, or pick another."
        raise Invalid("branch_not_found", advice)
    return tip
