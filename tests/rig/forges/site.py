"""What a test does on a forge, as people and CI would. It is the same for all three."""

from abc import ABC, abstractmethod

OWNER, REVIEWER = "robot", "rita"
"""The token's account, and a second person who may write."""


class Site(ABC):
    """One private repository. `locate(site.url, site.kind, site.api)` finds it."""

    def __init__(self, server, path):
        self.server, self.path = server, path
        self.kind, self.token, self.api = server.kind, server.token, server.api
        self.url = f"{server.url}/{path}"
        self.git_url = self.url.replace("://", f"://{OWNER}:{server.token}@") + ".git"

    def publish(self, repository):
        repository.git("push", self.git_url, "refs/heads/*:refs/heads/*")
        return self

    @abstractmethod
    def pulls(self):
        """Oldest first: number, title (with no draft prefix), body, state, draft and head."""

    @abstractmethod
    def merge(self, number, how="merge"):
        """By `merge`, `squash`, `rebase` or `fast-forward`. Gives the target's new commit."""

    @abstractmethod
    def close(self, number):
        """Without merging."""

    @abstractmethod
    def report(self, commit, state, name="ci"):
        """`pending`, `success` or `failure`. It is a new try of the check with this name."""

    @abstractmethod
    def comment(self, number, text, path=None, line=None):
        """As the reviewer."""

    @abstractmethod
    def review(self, number, verdict, text=""):
        """`approved` or `changes_requested`, as the reviewer."""

    @abstractmethod
    def propose_from_fork(self, branch, target, body):
        """The reviewer's pull request, from their fork's branch. Gives its number."""
