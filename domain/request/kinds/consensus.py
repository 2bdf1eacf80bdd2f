"""The participants of a `consensus` node disagree, so a person picks or writes the result."""

from domain.request.choices import Card, TextBox
from domain.request.kinds import AnsweredHalt, Kind
from domain.run import events as e
from domain.run.family import consensus


class Consensus(Kind):
    card = Card(
        icon="consensus",
        text=TextBox(
            label="Your resolution", placeholder="Your resolution, or a note on your choice", rows=3
        ),
        board_text="no draft is agreed",
        board_button="Compare the drafts",
    )

    def resume(self, at: AnsweredHalt) -> list[e.RunEvent]:
        return consensus.decided(at.run, at.context, at.answer)


KIND = Consensus()
