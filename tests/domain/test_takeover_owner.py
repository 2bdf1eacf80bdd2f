import pytest

from domain.refusals import Refusal
from domain.run.events import ReturnRequested, TakenOver
from domain.run.people import takeover
from domain.run.state import Run, Takeover
from domain.values import Actor

OWNER, OTHER = Actor(id="1", name="first"), Actor(id="2", name="second")
HELD = Run.model_construct(takeover=Takeover(claim=TakenOver(by=OWNER, halt=None), tree="t"))


def test_only_the_owner_returns_a_run_from_any_of_their_tokens():
    assert takeover.give_back(HELD, OWNER.but(via="token/2"), None) == [ReturnRequested()]
    with pytest.raises(Refusal, match="first has taken this Run over"):
        takeover.give_back(HELD, OTHER, None)


def test_nobody_else_can_claim_it_and_claiming_again_changes_nothing():
    assert takeover.claim(HELD, None, OWNER, None) == []
    with pytest.raises(Refusal, match="first has taken this Run over"):
        takeover.claim(HELD, None, OTHER, None)
