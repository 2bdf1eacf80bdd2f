"""A person has interrupted an agent, and decides whether it resumes or a node restarts."""

from typing import cast, get_args

from domain.flow.graph import Policy
from domain.form import Field, Values
from domain.refusals import Invalid
from domain.request.choices import Card, Choice, TextBox
from domain.request.kinds import DISCARDS_IF, Kind
from domain.request.values import Answer, Option, Question
from domain.run import events as e
from domain.run.context import Context
from domain.run.flow import routing
from domain.run.requests import human_requests
from domain.run.state import Run


def ask(run: Run, context: Context) -> e.RunHalted:
    node, _ = context.step(run)
    # Only nodes on the path taken: starting from any other could skip a check.
    earlier = tuple(id for id in run.progress.path if id != node.id)
    labels = {"restart": "Restart this node"} | (
        {"restart_from": "Restart from an earlier node"} if earlier else {}
    )
    options = [Option(id="resume", kind="proceed", label="Resume as it is")]
    if run.progress.restarts < context.restarts_max:
        options += [Option(id=id, kind="rework", label=label) for id, label in labels.items()]
    fields = [human_requests.workspace_field(get_args(Policy))]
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
    question = human_requests.question(
        run, "interrupt", f"{node.id} was interrupted", [*options, human_requests.STOP]
    )
    return human_requests.halt(
        run,
        "interrupted",
        question.but(fields=tuple(fields) if options[1:] else (), criticality="high"),
    )


class Interrupt(Kind):
    card = Card(
        icon="pause",
        text=TextBox(
            label="Correction", placeholder="A correction for the agent, if you restart (optional)"
        ),
        has_shortcuts=False,
    )

    def choice(self, question: Question, option: Option) -> Choice:
        choice = super().choice(question, option)
        fields = {"restart": ("workspace",), "restart_from": choice.fields}
        return choice.but(fields=fields.get(option.id, ()))

    def resume(
        self, run: Run, context: Context, halt: e.RunHalted, answer: Answer, values: Values
    ) -> list[e.RunEvent] | None:
        """A restart spends none of the Flow's own loops."""
        if answer.option == "resume":
            return None
        node, _ = context.step(run)
        target = str(values["target"]) if answer.option == "restart_from" else node.id
        policy = cast(Policy, values["workspace"])
        if policy in DISCARDS_IF["workspace"] and not answer.confirmed:
            advice = f"{policy} discards work in the worktree. Confirm it to go on."
            raise Invalid("confirmation_needed", advice)
        routed = e.Routed(
            source=node.id,
            target=target,
            why="restart",
            policy=policy,
            forgets=context.flow.nodes[target].conversation,
            feedback=context.blobs.keep_text(answer.text),
        )
        finished = e.AttemptFinished(node=node.id, outcome="interrupted")
        return [finished, *routing.go_back(run, context.flow, routed)]


KIND = Interrupt()
