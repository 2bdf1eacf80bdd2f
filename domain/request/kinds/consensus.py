"""The participants of a `consensus` node disagree, so a person picks or writes the result."""

from domain.form import Values
from domain.request.choices import Card, TextBox
from domain.request.kinds import Kind
from domain.request.values import Answer
from domain.run import events as e
from domain.run.context import Context
from domain.run.family import consensus
from domain.run.state import Run


class Consensus(Kind):
    card = Card(
        icon="consensus",
        text=TextBox(
            label="Your resolution", placeholder="Your resolution, or a note on your choice", rows=3
        ),
        board_text="no draft is agreed",
        board_button="Compare the drafts",
    )

    def resume(
        self, run: Run, context: Context, halt: e.RunHalted, answer: Answer, values: Values
    ) -> list[e.RunEvent]:
        return consensus.decided(run, context, answer)


KIND = Consensus()
