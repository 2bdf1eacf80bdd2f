"""Makes the one commit that lands or is published for a Run."""

from domain.run.jobs.outcomes import Snapshot
from runtime.host.git.storage.store import Store
from runtime.host.git.user_repository.origin import Origin
from schemas.host.branches import OnBranch

CO_AUTHORS_MAX = 20


def make_final_commit(
    store: Store, snapshot: Snapshot, order: OnBranch, parents: list[str], message: str
) -> str:
    """Commits the snapshot's tree, and credits the authors of commits made in takeovers.

    The author of an agent's commit is text that the agent chose and nobody reviewed.
    """
    name, email = author = Origin(order.upstream.repository).identity(store.path)
    authors = {
        each
        for ref, returned in store.all_refs(store.ref("returned")).items()
        for each in store.authors(returned, [ref.rpartition("/")[2], order.base.commit, *parents])
    }
    others = sorted(authors - {f"{name} <{email}>"})
    credits = "".join(f"Co-authored-by: {each}\n" for each in others[:CO_AUTHORS_MAX])
    return store.commit(snapshot.tree, parents, message + credits, author)
