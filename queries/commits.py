"""A Run's own commits. The host lists them afresh."""

from domain.run.evolve import RUN
from queries.reader import Reader
from schemas.host.commits import ListCommits, OwnCommits
from schemas.host.queries import Host


async def own_commits(reader: Reader, host: Host, run_id: str) -> OwnCommits:
    run = await reader.state(RUN, run_id)
    base, snapshot = run.workspace.base, run.snapshot
    if not (base and snapshot) or snapshot.head == base.commit:
        return OwnCommits()
    query = ListCommits(
        project=run.launch.project, run=run.id, base=base.commit, head=snapshot.head, tree=run.tree
    )
    return await host.ask(run.jobs.host, query, OwnCommits)
