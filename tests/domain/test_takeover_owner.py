import pytest

from domain.refusals import Refusal
from domain.run.events import ReturnRequested, TakenOver
from domain.run.evolve import after
from domain.run.takeover import handover
from domain.values import Actor
from tests.rig import flows
from tests.rig.stage import Stage
from tests.upgrades.history import History

OWNER, OTHER = Actor(id="1", name="first"), Actor(id="2", name="second")


@pytest.fixture
def held():
    run = Stage(History()).launch(
        flows.node("work", "ai_coding", {"success": "done"}, action={"prompt": "x"})
    )
    return after(run.state, [TakenOver(by=OWNER, halt=None)])


def test_only_the_owner_returns_a_run_from_any_of_their_tokens(held):
    assert handover.give_back(held, OWNER.but(via="token/2"), None) == [ReturnRequested()]
    with pytest.raises(Refusal, match="first has taken this Run over"):
        handover.give_back(held, OTHER, None)


def test_nobody_else_can_claim_it_and_claiming_again_changes_nothing(held):
    assert handover.claim(held, None, OWNER, None) == []
    with pytest.raises(Refusal, match="first has taken this Run over"):
        handover.claim(held, None, OTHER, None)
