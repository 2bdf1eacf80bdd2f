from datetime import UTC, datetime

import pytest

from domain import review
from domain.refusals import Refusal
from domain.values import Actor
from tests.rig.changes import Change, numbered

NAMES = ["café.txt", "-dash", "tab\there", 'quo"te', "new\nline", ":(glob)*"]


def test_a_thread_is_opened_answered_resolved_and_reopened_from_the_cli(product):
    change = Change(product, {}, {"a.py": "x = 1\n"})
    id = change.run.id
    assert product.cli("thread", "open", id, "a.py", 1, "\x1b[2JWhy?", "--json") == {"id": "1"}
    for _ in range(2):
        product.cli("thread", "resolve", id, 1)
    assert product.cli("thread", "list", id, "--open", "--json")["items"] == []
    product.cli("thread", "reopen", id, 1, "--json")
    product.post(f"{change.api}/threads/1/resolve")
    product.cli("thread", "reply", id, 1, "Still\nwhy?")
    assert product.cli("thread", "list", id).splitlines() == [
        "1  a.py:1  (open)",
        "  > x = 1",
        "  owner: ␛[2JWhy?",
        "  owner: Still",
        "      why?",
    ]
    events = product.events(f"review/{id}")
    assert (len(events), {each["correlationid"] for each in events}) == (6, {id})


def test_threads_follow_their_lines_and_are_outdated_when_those_change(product):
    first = {"a": numbered(30), "b": numbered(30, "b"), "c": "gone\n", "base": "kept\n"}
    change = Change(product, {"base": "kept\nremoved\n"}, first)
    for path, line in (("a", 2), ("a", 10), ("a", 20), ("a", 30), ("b", 5), ("c", 1)):
        change.comment(path, line)
    change.comment("base", 2, side="old")
    moved = numbered(30, _2="top\nmore\nline 2", _10="changed", _28="line 28\nline 20")
    after = {"a": moved.replace("line 20\n", "", 1), "b": None, "c": None}
    change.rework(after | {"dir/b2": "top\n" + numbered(30, "b")})
    assert change.places() == [
        ("a", 4, False),
        ("a", None, True),
        ("a", 30, False),
        ("a", 32, False),
        ("dir/b2", 6, False),
        ("c", None, True),
        ("base", 2, False),
    ]
    assert [each["anchor"]["text"] for each in change.threads()][1::5] == ["line 10", "removed"]


def test_a_comment_is_anchored_to_the_tree_that_was_read_whatever_the_files_name(product):
    change = Change(product, {}, dict.fromkeys(NAMES, "one\r\ntwo"))
    for name in NAMES:
        change.comment(name, 2)
    read = change.run["tree"]
    change.rework(dict.fromkeys(NAMES, "zero\r\none\r\ntwo"))
    change.comment(NAMES[0], 2, tree=read)
    assert change.places() == [(name, 3, False) for name in (*NAMES, NAMES[0])]
    anchors = {(each["anchor"]["tree"], each["anchor"]["text"]) for each in change.threads()}
    assert anchors == {(read, "two")}


def test_a_comment_that_cannot_be_kept_is_refused_with_the_reason(product):
    change = Change(product, {}, {"dir/a": "one\n", "binary": "\0"})
    good = {"path": "dir/a", "line": 1, "text": "Why?"}
    for wrong, code in (
        ({"line": 2}, "line_not_found"),
        ({"path": "dir"}, "file_not_found"),
        ({"side": "old"}, "file_not_found"),
        ({"tree": "1" * 40}, "file_not_found"),
        ({"path": "binary"}, "binary_file"),
        ({"tree": "--help"}, "invalid"),
        ({"line": 0}, "invalid"),
        ({"text": " "}, "invalid"),
        ({"text": "x" * 10_001}, "invalid"),
    ):
        response = product.http.post(f"{change.api}/threads", json=good | wrong)
        assert (response.status_code, response.json()["code"]) == (422, code), wrong
    assert product.http.post(f"{change.api}/threads/9/resolve").json()["code"] == "thread_not_found"
    for _ in range(2):
        product.http.post(
            f"{change.api}/threads", json=good, headers={"Idempotency-Key": change.api}
        )
    assert len(change.threads()) == 1


@pytest.mark.drill
def test_threads_can_be_read_and_answered_while_the_host_is_down(own_product):
    product = own_product()
    change = Change(product, {}, {"a": "one\n"})
    change.comment("a", 1, "Still here")
    change.rework({"a": "zero\none\n"})
    product.kill("host")
    product.post(f"{change.api}/threads/1/replies", text="And answered")
    assert change.places() == [("a", None, None)]
    page = product.http.get(change.url).text
    assert "host_unavailable" in page and "And answered" in page


def test_ticks_are_each_persons_own_and_a_review_is_bounded():
    ticked = review.Review(viewed={"ann": dict.fromkeys(map(str, range(review.VIEWED_MAX)), "v")})
    assert review.mark(ticked, "ann", "1", "v") == []
    [event] = review.mark(ticked, "bob", "1", "w")
    assert review.evolve(ticked, event).viewed == ticked.viewed | {"bob": {"1": "w"}}
    with pytest.raises(Refusal, match="at most 10,000 files"):
        review.mark(ticked, "ann", "one more", "v")

    comment = review.Comment(text="x", by=Actor(id="a", name="a"), at=datetime.now(UTC))
    anchor = review.Anchor(tree="t", side="new", path="a", line=1, text="")
    thread = review.Thread(anchor=anchor, comments=(comment,) * review.COMMENTS_MAX)
    with pytest.raises(Refusal, match="at most 1,000 comments"):
        review.reply(review.Review(threads={"1": thread}), "1", comment)
