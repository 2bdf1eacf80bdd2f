import json

import pytest

from domain.action import Action
from domain.assessment import Place, assess, assess_command

EXCESSIVE = {
    "length": "echo " + "a" * 1_000_000,
    "subshells": "( " * 500 + "ls" + " )" * 500,
    "substitutions": "echo " + "$(echo " * 500 + ")" * 500,
    "defaults": "echo " + "${a:-" * 2000 + "}" * 2000,
    "wrappers": "env " * 500 + "ls",
    "pipes": "ls|" * 20_000,
    "braces": "echo " + "{a,b}" * 40,
    "doubling": "x=ab; " + "x=$x$x; " * 60,
    "recursion": "f() { f; f; }; f",
    "loops": "for a in {1..99}; do " * 5 + "ls" + "; done" * 5,
    "wandering": "while true; do cd src; done",
    "links": "ln -s c d; ln -s d c; cat c/../a",
}


def size(assessment) -> int:
    return len(json.dumps(assessment.model_dump()))


@pytest.mark.parametrize("name", EXCESSIVE)
def test_what_passes_a_limit_cannot_be_judged(place, name):
    assessment = assess_command(EXCESSIVE[name], place)
    assert assessment.destructive
    assert not assessment.complete
    assert size(assessment) < 16_384


def test_a_long_here_document_is_still_ordinary(place):
    body = "def f(x):\n    return x + 1  # it's `one` more\n" * 1000
    assert assess_command(f"cat > new.py <<'EOF'\n{body}EOF", place).concerns == ()


def test_cutting_keeps_every_kind_of_concern(place):
    name = "😀" * 150
    lines = [f"rm {number}{name}; curl https://{number}{name}" for number in range(60)]
    assessment = assess_command("\n".join([*lines, "git push"]), place)
    assert {"delete", "send", "push"} <= {concern.kind for concern in assessment.concerns}
    assert not assessment.complete
    assert size(assessment) < 16_384


def test_cutting_calls_keeps_those_with_a_concern(place):
    command = "".join(f"echo {number}\n" for number in range(500)) + "git push"
    assessment = assess_command(command, place)
    assert assessment.calls[-1].words == ("git", "push")
    assert not assessment.complete


def test_a_huge_tool_call_gives_a_small_assessment(place):
    paths = tuple(f"/etc/{number}{'é' * 3000}" for number in range(2000))
    assessment = assess(Action(title="\ud800" * 100_000, paths=paths), place)
    assert assessment.destructive
    assert size(assessment) < 16_384


def test_a_place_that_fails_leads_to_asking():
    def look(path):
        raise PermissionError(path)

    assert assess_command("ls", Place("/work/tree", look=look)).destructive
