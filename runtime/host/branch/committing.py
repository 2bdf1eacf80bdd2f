"""Makes the one commit that lands or is published for a Run."""

from domain.run.outcomes import Snapshot
from runtime.host.git.origin import Origin
from runtime.host.git.store import Store
from schemas.host.branches import OnBranch

CO_AUTHORS_MAX = 20


def one_commit(
    store: Store, snapshot: Snapshot, order: OnBranch, parents: list[str], message: str
) -> str:
    """It has the snapshot's tree, and credits the authors of the commits that it stands for."""
    name, email = author = Origin(order.upstream.repository).identity(store.path)
    others = sorted(set(store.authors(snapshot.head, parents)) - {f"{name} <{email}>"})
    credits = "".join(f"Co-authored-by: {each}\n" for each in others[:CO_AUTHORS_MAX])
    return store.commit(snapshot.tree, parents, message + credits, author)
