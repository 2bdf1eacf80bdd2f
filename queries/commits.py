"""A Run's own commits. The host lists them afresh."""

from domain.run.evolve import RUN
from queries.reader import Reader
from schemas.host.commits import ListCommits, OwnCommits
from schemas.host.queries import Host


async def own_commits(reader: Reader, host: Host, run_id: str) -> OwnCommits:
    run = await reader.state(RUN, run_id)
    if not (run.workspace.base and run.snapshot) or run.snapshot.head == run.workspace.base.commit:
        return OwnCommits()
    query = ListCommits(
        project=run.launch.project,
        run=run.id,
        base=run.workspace.base.commit,
        head=run.snapshot.head,
        tree=run.tree,
    )
    return await host.ask(run.jobs.host, query, OwnCommits)
