"""The questions that a Run puts to people."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any, get_args

from domain.budget import Spending
from domain.flow.graph import TAKEOVER, Flow, Gate, Node, Policy
from domain.flow.verdict import read_json
from domain.form import Field
from domain.limits import TERMS, Excess
from domain.request import Option, Question, RequestKind
from domain.run.context import Context
from domain.run.events import HaltReason, Routed, RunHalted
from domain.run.readiness import Blocker, required, unresolved
from domain.run.state import Run
from domain.values import Digest, Problem, derived_id, shorten

FINAL_REVIEW = "final review"
"""Stands for a node in the review that opens when no node's approval covers the code."""
STOP = Option(id="stop", kind="stop", label="Stop the Run")
APPROVE = Option(id="approve", kind="approve", label="Approve")
AT_REST = (
    *("node", "gate", "final_review", "blocked", "loop_spent"),
    *("guarded", "conflict", "unresolved", "remote"),
)
"""No agent is in the middle of its work at these, so a person can take over."""
PLAN_QUESTIONS_MAX = 10
PARTLY_RUN = "The command may have partly run, and its node is not marked retry_safe."
FREE_SPACE = (
    "Free some space on the host before you go on. A Run's worktree stays for days after it has "
    "ended, so delete the large files that you do not need, there and in earlier Runs' worktrees."
)


def review(run: Run, context: Context, node: Node) -> RunHalted:
    options = [
        _decision(node, each) for each in node.decisions if each != TAKEOVER or node.allows_takeover
    ]
    fields, plan = _rework_fields(node), None
    if node.plan and (document := run.artifact(node.plan.document)):
        fields, plan = fields + plan_questions(run, context, node), document.made.body
    title = f"Plan: {run.launch.title}" if node.plan else run.launch.title
    question = _question(run, "review", title, options).but(problem=_doomed(run))
    return _at_node(run, node, question.but(fields=fields, document=plan))


def gate_review(run: Run, gate: Gate, words: str) -> RunHalted:
    reject = Option(id="reject", kind="reject", label="Reject")
    why = Problem(code=gate.id, message=shorten(words, 4000)) if words else None
    return _halt(
        run, "gate", _question(run, "review", run.launch.title, [APPROVE, reject]).but(problem=why)
    )


def final_review(run: Run, can_rework: bool) -> RunHalted:
    rework = [Option(id="rework", kind="rework", label="Rework")] * can_rework
    question = _question(run, "review", run.launch.title, [APPROVE, *rework, STOP])
    return _halt(run, "final_review", question.but(node=FINAL_REVIEW, problem=_doomed(run)))


def form(run: Run, node: Node) -> RunHalted:
    submit = Option(id="submit", kind="proceed", label="Submit")
    question = _question(run, "form", run.launch.title, [submit])
    return _at_node(run, node, question.but(fields=node.fields))


def no_consensus(
    run: Run, node: Node, options: list[Option], debate: Digest, problem: Problem | None
) -> RunHalted:
    question = _question(run, "consensus", f"No consensus: {run.launch.title}", [*options, STOP])
    return _at_node(run, node, question.but(debate=debate, problem=problem)).but(reason="consensus")


def interrupted(run: Run, context: Context) -> RunHalted:
    node, _ = context.step(run)
    # Only nodes on the path taken: starting from any other could skip a check.
    earlier = tuple(id for id in run.progress.path if id != node.id)
    labels = {"restart": "Restart this node"} | (
        {"restart_from": "Restart from an earlier node"} if earlier else {}
    )
    options = [Option(id="resume", kind="proceed", label="Resume as it is")]
    if run.progress.restarts < context.restarts_max:
        options += [Option(id=id, kind="rework", label=label) for id, label in labels.items()]
    fields = [_workspace(get_args(Policy))]
    if earlier:
        fields.append(
            Field(
                name="target",
                label="The earlier node",
                type="enum",
                options=earlier,
                default=earlier[-1],
            )
        )
    question = _question(run, "interrupt", f"{node.id} was interrupted", [*options, STOP])
    return _halt(
        run,
        "interrupted",
        question.but(fields=tuple(fields) if options[1:] else (), criticality="high"),
    )


def over_budget(run: Run, spending: Spending) -> RunHalted:
    unit = {"tokens": "tokens", "cost_usd": "US dollars", "minutes": "minutes"}[spending.measure]
    doubled = float(f"{2 * max(spending.limit, spending.spent or 0):.3g}")
    limit = Field(name="limit", label=f"New limit, in {unit}", type="number", default=doubled)
    options = [Option(id="raise", kind="proceed", label="Raise the budget"), STOP]
    problem = Problem(code="over_budget", message=f"{spending.words}. Its agent has been paused.")
    question = _question(run, "budget", f"The {spending.scope} has spent its budget", options)
    question = question.but(fields=(limit,), problem=problem, criticality="high")
    return _halt(run, "over_budget", question).but(spending=spending)


def over_limit(run: Run, excess: Excess, *, safe: bool) -> RunHalted:
    """`safe` says whether the job that was ended can be repeated without harm."""
    problem, terms = excess.problem, TERMS[excess.resource]
    if not safe:
        problem = problem.but(message=f"{problem.message} {PARTLY_RUN} Going on runs it again.")
    if not excess.is_over_limit:  # A higher limit would not help.
        title = "The Run was filling the host's disk"
        problem = problem.but(message=f"{problem.message} {FREE_SPACE}")
        return escalation(run, "over_limit", title, problem, {"again": "Go on"})
    title = f"The Run passed its {terms.name} limit"
    if excess.limit >= excess.ceiling:
        advice = (
            "The host has no more to give. If you go on, the work starts again under this limit."
        )
        problem = problem.but(message=f"{problem.message} {advice}")
        return escalation(run, "over_limit", title, problem, {"again": "Go on"})
    limit = Field(
        name="limit",
        label=f"New limit for this Run, in {terms.unit}",
        type="number",
        default=min(2 * excess.used, excess.ceiling),
    )
    options = [Option(id="raise", kind="proceed", label="Raise the limit and go on"), STOP]
    question = _question(run, "budget", title, options)
    question = question.but(fields=(limit,), problem=problem, criticality="high")
    return _halt(run, "over_limit", question).but(excess=excess)


def blocked(run: Run, context: Context, blocker: Blocker, said: str = "") -> RunHalted:
    assert blocker.node
    message = blocker.message + (f"\nThe agent said:\n{shorten(said, 2000)}" if said else "")
    route = Routed(
        source=run.progress.cursor, target=blocker.node, why="reentry", resets=(blocker.node,)
    )
    labels = {"reenter": f"Continue the Flow from {blocker.node}"} | takeover_label(
        run, context.flow
    )
    if (
        blocker.code == "check_failed"
        and run.workspace.prepared
        and run.workspace.base != run.workspace.prepared.base
    ):
        target = run.launch.target_branch
        message += f" The code includes {target}, which moved and was merged in."
        labels["merge"] = f"Merge the latest {target}, and check again"
    problem = Problem(code=blocker.code, message=message)
    return escalation(
        run, "blocked", "The evidence is not in order", problem, labels, {"reenter": route}
    )


def guarded(run: Run, flow: Flow, node: Node, routed: Routed | None, found: str) -> RunHalted:
    message = f"{node.id} does not pass on the work that was returned. An agent could overwrite it."
    problem = Problem(code="takeover_failed", message=shorten(f"{message}\n{found}".strip(), 4000))
    labels = {"again": f"Send it to {routed.target}"} if routed else {}
    title, routes = f"{node.id} fails after the takeover", {"again": routed} if routed else {}
    return escalation(run, "guarded", title, problem, labels | takeover_label(run, flow), routes)


def cut_off(run: Run, problem: Problem) -> RunHalted:
    return escalation(run, "crashed", "The work was cut off", problem, {"recover": "Recover"})


def allows_takeover(run: Run, flow: Flow) -> bool:
    node = flow.nodes.get(run.progress.cursor)
    return not run.launch.parent and (not node or node.allows_takeover)


def takeover_label(run: Run, flow: Flow) -> dict[str, str]:
    return {TAKEOVER: "Take over"} if allows_takeover(run, flow) else {}


def again(run: Run, halt: RunHalted) -> RunHalted:
    question = halt.question.but(tree=run.tree)
    return halt.but(request=derived_id(run.id, "halt", run.requests.halts), question=question)


def escalation(
    run: Run,
    reason: HaltReason,
    title: str,
    problem: Problem,
    labels: Mapping[str, str],
    routes: Mapping[str, Routed] | None = None,
) -> RunHalted:
    """An option with no route lets the Run go on from where it stands. Stop is always offered."""
    options = [
        Option(id=id, kind=TAKEOVER if id == TAKEOVER else "proceed", label=label)
        for id, label in labels.items()
    ]
    question = _question(run, "escalation", title, [*options, STOP])
    halted = _halt(run, reason, question.but(criticality="high", problem=problem))
    return halted.but(routes=dict(routes or {}))


def plan_questions(run: Run, context: Context, node: Node) -> tuple[Field, ...]:
    """The decisions that a plan leaves open, if they are listed in a form that can be read."""
    artifact = run.artifact(node.plan.questions) if node.plan and node.plan.questions else None
    with suppress(ValueError, LookupError, TypeError, AttributeError):
        listed: Any = read_json(context.blobs.text(artifact.made.body if artifact else None))
        return tuple(
            Field(
                name=f"decision_{number}",
                label=shorten(each["question"], 300),
                options=tuple(
                    shorten(option if isinstance(option, str) else option["label"], 100)
                    for option in each.get("options", [])[:6]
                ),
            )
            for number, each in enumerate(listed["decisions"][:PLAN_QUESTIONS_MAX], 1)
        )
    return ()


def _doomed(run: Run) -> Problem | None:
    if blocker := unresolved(run):
        return blocker.problem.but(
            message=f"{blocker.message} Approving alone will not let it land."
        )
    if run.tree == run.workspace.conflicted_tree:
        message = (
            "The agent changed nothing after the merge, so its conflicts stand as git left them."
        )
        return Problem(code="conflict_unresolved", message=message)
    if not (failing := [each.made.key for each in required(run) if not each.made.passed]):
        return None
    message = (
        f"{', '.join(failing):.500} still fails. Approving will not let this code be promoted."
    )
    return Problem(code="check_failed", message=message)


def _rework_fields(node: Node) -> tuple[Field, ...]:
    if not node.rework:
        return ()
    target = Field(
        name="target", label="On rework, go back to", type="enum", options=node.rework.targets
    )
    fields = (target,) if node.rework.targets[1:] else ()
    return fields + (
        (_workspace(node.rework.policies),) if node.rework.policies != ("keep",) else ()
    )


def _workspace(policies: tuple[Policy, ...]) -> Field:
    label = "The worktree, if the Run goes back"
    return Field(name="workspace", label=label, type="enum", options=policies, default=policies[0])


def _decision(node: Node, decision: str) -> Option:
    if decision == TAKEOVER:
        return Option(id=TAKEOVER, kind=TAKEOVER, label="Take over")
    kind = "approve" if node.approves(decision) else "reject"
    label = decision.replace("_", " ").capitalize()
    return Option(id=decision, kind="rework" if node.is_rework(decision) else kind, label=label)


def _question(run: Run, kind: RequestKind, title: str, options: list[Option]) -> Question:
    node = run.attempt.node if run.attempt else None
    tree = run.snapshot.tree if run.snapshot else None
    return Question(kind=kind, title=title, options=tuple(options), node=node, tree=tree)


def _at_node(run: Run, node: Node, question: Question) -> RunHalted:
    terms = node.model_dump(include={"criticality", "assignees", "due_hours"})
    return _halt(run, "node", question.but(**terms))


def _halt(run: Run, reason: HaltReason, question: Question) -> RunHalted:
    return RunHalted(
        request=derived_id(run.id, "halt", run.requests.halts), reason=reason, question=question
    )
