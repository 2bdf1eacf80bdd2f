from dataclasses import replace

import pytest

from tests.chaos.landings import Landing
from tests.chaos.storm import VICTIMS, storm
from tests.chaos.traps import FETCH, UPDATE
from tests.chaos.verdict import Answer, Facts, faults, report

SOUND = Facts(
    answers=[
        Answer("build", "allow-1", "delivered"),
        Answer("deploy", "allow-2", "outcome_unknown", "outcome_unknown"),
    ],
    hearings=[("build", "allow-1")],
    statuses={"run": "done"},
    landings=[Landing("run", 1, True, 1)],
    crashes=[("run", "agent_died"), ("run", "host_died")],
    kills=[("agent", "run"), ("host", None), ("server", None)],
)


def test_no_answer_is_lost_or_misapplied_while_every_part_is_killed():
    facts = storm(seed=1, kills=len(VICTIMS), answers=36, promotion_kills=3)
    assert not any(faults(facts).values()), report(facts)
    assert {victim for victim, _ in facts.kills} == set(VICTIMS)
    assert len(facts.answers) >= 36 and facts.hearings and facts.promotion_kills
    assert facts.git_kills == [FETCH, UPDATE]


def test_an_answer_that_visibly_ended_with_its_agent_is_no_fault():
    assert not any(faults(SOUND).values())


@pytest.mark.parametrize(
    ("fault", "change"),
    [
        ("answers lost", {"hearings": []}),
        ("answers lost", {"answers": [*SOUND.answers, Answer("test", "allow-3", "saved")]}),
        ("answers applied twice", {"hearings": SOUND.hearings * 2}),
        ("answers applied to another action", {"hearings": [*SOUND.hearings, ("rm", "allow-2")]}),
        ("Runs stuck", {"statuses": {"run": "needs_input"}}),
        ("crashes that no kill explains", {"kills": [("agent", "other"), ("host", None)]}),
        ("crashes that no kill explains", {"crashes": [("run", "host_died")] * 2}),
        ("crashes that no kill explains", {"crashes": [("run", "host_error")]}),
        ("Runs not merged exactly once", {"landings": [Landing("run", 2, True)]}),
        ("Runs not merged exactly once", {"landings": [Landing("run", 1, False)]}),
        ("Runs with several pull requests", {"landings": [Landing("run", 1, True, 2)]}),
        ("checkouts harmed", {"harm": ["README.md"]}),
        ("processes left", {"processes": ["7 bwrap"]}),
    ],
)
def test_each_verdict_can_fail(fault, change):
    assert [name for name, found in faults(replace(SOUND, **change)).items() if found] == [fault]
