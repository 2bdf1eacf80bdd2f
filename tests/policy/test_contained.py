"""The contained mode on real services. Its journey through the proxy is in `tests/network`."""

from playwright.sync_api import expect

from tests.policy.test_modes import asking, heard


def test_a_run_without_its_boundary_asks_as_run_it_yourself_and_says_why(product, page):
    project = product.project(mode=None, network="open")
    product.add_runner("sealed", writable=[])
    run = product.launch(asking("pytest", "curl localhost:$PORT"), project, runner="sealed")
    request, why = run.request(), "The project's network is open, so contained decides as run-it"
    assert request["title"] == "curl localhost:$PORT"
    for said in (request["why"]["reasons"][-1], run["boundary_gap"], product.cli("show", run.id)):
        assert why in said
    assert "contained        ask" in product.cli("policy", "explain", "rm a", "-p", project)
    page.goto(f"{product.url}/runs/{run.id}")
    expect(page.locator("#boundary-gap")).to_contain_text(why)

    product.cli("mode", run.id, "hands-off")
    assert heard(run) == "allow allow" and run["boundary_gap"] is None
    assert "Its network is open" in product.cli("show", run.id)
    expect(page.get_by_text("Open network", exact=True)).to_be_visible()
