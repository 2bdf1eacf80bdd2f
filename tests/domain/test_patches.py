from hypothesis import given
from hypothesis import strategies as st

from schemas import patch

TEXTS = st.lists(st.sampled_from(["a", "b", "@@ -1 +1 @@"]), max_size=12)


def text(lines):
    return "".join(f"{each}\n" for each in lines)


@given(TEXTS, TEXTS, TEXTS, TEXTS)
def test_a_change_holds_all_that_turns_one_text_into_the_other(head, gone, come, tail):
    old, new = head + gone + tail, head + come + tail
    lines = list(patch.lines(patch.between(text(old), text(new))))
    removed = {each.old for each in lines if each.kind == "del"}
    rebuilt = [line for number, line in enumerate(old, 1) if number not in removed]
    for each in (each for each in lines if each.kind == "add"):
        rebuilt.insert(each.new - 1, each.text)
    assert rebuilt == new


def test_a_small_change_to_a_long_file_is_small():
    old = text(range(20_000))
    change = patch.between(old, old.replace("\n9000\n", "\nnew\n"))
    assert change.startswith("@@ -8998,7 +8998,7 @@\n") and change.count("\n") == 8


def test_a_long_change_is_shown_whole_and_not_compared():
    length = 20_000
    old, new = ([f"l{n * step % 150}" for n in range(length)] for step in (1, 7))
    kinds = [each.kind for each in patch.lines(patch.between(text(old), text(new)))]
    assert kinds == ["hunk"] + ["del"] * length + ["add"] * length
