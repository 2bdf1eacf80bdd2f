"""Authority that shows only on real services. `test_authority.py` has the rules."""

from tests.rig.people import holding, refusal, teammate
from tests.rig.product import Request, eventually


def test_a_refusal_of_a_handler_reaches_the_caller_and_a_tick_is_each_persons_own(product):
    project = product.change(product.project(), second_person=True)
    launcher, other = (teammate(product, "member", project) for _ in "ab")
    review = (run := launcher.launch("write('a')", project)).request("review")
    assert refusal(review.try_answer("approve")) == (403, "second_person_needed")
    assert [each["id"] for each in other.get("/inbox", mine=True)["items"]] == [review.id]

    [file] = launcher.get(f"/runs/{run.id}/diff")["files"]
    launcher.post(f"/runs/{run.id}/viewed", path="a", version=file["version"])
    ticks = [each.get(f"/runs/{run.id}/diff")["files"][0]["viewed"] for each in (launcher, other)]
    assert ticks == [True, False]
    Request(other, review.id).answer("approve")
    assert run.promote() and launcher.get("/inbox")["items"] == []


def test_a_live_stream_ends_with_the_role(product):
    viewer = teammate(product, "viewer", project := product.project())
    run = product.launch("ask('wait')", project)
    with viewer.http.stream("GET", f"{product.url}/runs/{run.id}/live") as stream:
        lines = stream.iter_lines()
        assert "data: changed" in lines
        product.http.delete(f"/projects/{project}/members/{viewer.name}")
        assert "not_found" not in "".join(lines)  # It returns, so the stream has ended.
    assert viewer.http.get(f"/runs/{run.id}").status_code == 404


def test_a_token_is_taken_and_listed_until_it_expires(product):
    person = teammate(product)
    lasting, brief = (
        holding(product, person.post("/tokens", name=name, days=days)["token"])
        for name, days in (("lasting", 1), ("brief", 1 / 86400))
    )
    eventually(lambda: brief.http.get("/me").status_code == 401)
    assert lasting.get("/me")["name"] == person.name
    assert {each["name"] for each in person.get("/tokens")["items"]} == {"laptop", "lasting"}
