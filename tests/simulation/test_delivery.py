import pytest

from tests.simulation.bugs import BUGS
from tests.simulation.history import Failure, History
from tests.simulation.search import search

RARE = {
    "Resume accepted",
    "answer reused after an unheard reuse",
    "asked again, since the tree has changed",
}
"""About one history in a hundred or fewer, so only the long search is sure to reach them."""


def test_no_history_breaks_a_promise_and_all_but_the_rarest_states_are_reached():
    found = search(600)
    if found.failure:
        raise found.failure
    assert set(found.missed) <= RARE


def test_a_seed_always_plays_the_same_history():
    for seed in range(10):
        assert History(seed).play().story == History(seed).play().story


@pytest.mark.parametrize("bug", BUGS, ids=lambda bug: bug.name)
def test_a_planted_bug_is_caught_and_replays_from_its_seed(bug, monkeypatch):
    bug.plant(monkeypatch)
    found = search(10_000)
    assert found.failure, "it was not caught"
    print(f"\n{bug.name}: caught after {found.histories} histories ({found.failure.promise})")
    assert found.failure.promise in bug.breaks, found.failure
    with pytest.raises(Failure) as again:
        History(found.failure.seed).play()
    assert str(again.value) == str(found.failure)
