"""Three forges on loopback, driven in one way: `with GitHub() as forge: forge.host(repository)`."""

from tests.rig.forges.gitea import Gitea
from tests.rig.forges.github import GitHub
from tests.rig.forges.gitlab import GitLab

__all__ = ["GitHub", "GitLab", "Gitea"]
