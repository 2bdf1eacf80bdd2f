"""Spells out the jobs that work on a Run's branch and its target."""

from typing import Any, assert_never

from commands.connection import secrets_of
from commands.ledger.transaction import Transaction
from domain.project import PROJECT
from domain.promotion import REMOTE, Method
from domain.run.context import Context
from domain.run.events import GitWork
from domain.run.promotion import words
from domain.run.state import Run
from schemas.flow.package import PackedFile
from schemas.host.branches import (
    BranchWork,
    Commits,
    HandOver,
    Land,
    Merge,
    Proposal,
    Publish,
    TakeBack,
    Upstream,
)
from schemas.mask import Mask


def branch_order(tx: Transaction, run: Run, context: Context, work: GitWork) -> BranchWork:
    assert run.workspace.base
    method = run.promotion.requested.method if run.promotion.requested else run.method
    message = words.commit_message(run)
    common: dict[str, Any] = {"upstream": upstream(tx, run, method), "base": run.workspace.base}
    common |= {"message": message, "secrets": secrets_of(tx, run)}
    match work:
        case "land":
            proposal = _proposal(tx, run, context, "ready" if method == "pull_request" else None)
            return Land(
                **common,
                tree=run.tree,
                confirmed_markers=run.workspace.confirmed_markers,
                method=method,
                proposal=proposal,
                final_message=words.commit_message(run, run.promotion.requested),
            )
        case "publish":
            return Publish(
                **common, proposal=_proposal(tx, run, context, context.step(run)[0].pull)
            )
        case "merge":
            assert run.workspace.merge_due
            return Merge(**common, leave_conflicts=run.workspace.merge_due.leave_conflicts)
        case "hand_over":
            return HandOver(**common)
        case "take_back":
            assert run.takeover and run.takeover.commit and run.takeover.ending
            ending = run.takeover.ending
            sent = ending.sent and Commits(
                head=ending.sent.head, pack=PackedFile(body=tx.blob(ending.sent.pack))
            )
            return TakeBack(
                **common, claimed=run.takeover.commit, sent=sent, as_it_is=ending.released
            )
        case _:
            assert_never(work)


def upstream(tx: Transaction, run: Run, method: Method) -> Upstream:
    launch = run.launch
    found = upstream_of(tx, launch.project, launch.branch, launch.target_branch, method)
    pull = run.promotion.published and run.promotion.published.pull
    is_there = pull and found.forge and pull.url.lower().startswith(found.forge.url.lower() + "/")
    return found.but(pull=pull.number if pull and is_there else None, marker=words.marker(run))


def upstream_of(
    tx: Transaction, project: str, branch: str, target: str, method: Method
) -> Upstream:
    """With its credentials, which the ledger does not hold."""
    secrets, state = tx.secrets(f"project/{project}"), tx.get(PROJECT, project)
    return Upstream(
        repository=secrets.get("repository", state.repository),
        forge=state.forge,
        token=secrets.get("forge", ""),
        branch=branch,
        target_branch=target,
        target_is_remote=method in REMOTE,
        project_is_remote=state.defaults.promotion in REMOTE,
        project_branches=state.defaults.branches,
    )


def _proposal(tx: Transaction, run: Run, context: Context, pull: str | None) -> Proposal | None:
    """A pull request that is already there is kept up to date, whatever pushes to it."""
    known = run.promotion.remote.pull
    if not (pull or known):
        return None
    mask = Mask(secrets_of(tx, run))
    return Proposal(
        title=mask.text(words.subject(run)),
        body=mask.text(words.pull_body(run, context)),
        draft=pull == "draft" if pull else bool(known and known.draft),
    )
