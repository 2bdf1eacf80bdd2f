import pytest
from playwright.sync_api import expect

from tests.rig import flows
from tests.rig.browser import serious_violations
from tests.rig.product import script

AXES = ["rounding", "storage"]
TURN = """
me = QUIRKS['as']
def verdict(*disputed):
    axes = {axis: 'disagree' if axis in disputed else 'agree' for axis in AXES}
    found = json.dumps({'axes': axes, 'critique': f'Use cents, says {me}'})
    say('```json signoff:output\\n' + found + '\\n```')
role = 'verify' if 'Verify ' + 'the other' in prompt else 'draft'
"""


@pytest.fixture(scope="module", autouse=True)
def runners(product):
    for name in "abcd":
        product.add_runner(f"as-{name}", f"as={name}")


def launch(product, code, names="ab", **keys):
    node = flows.node(
        "plan",
        "consensus",
        "build",
        prompt=script(f"AXES = {AXES}\n{TURN}\n{code}"),
        participants=[{"id": name, "runner": name} for name in names],
        material_axes=AXES,
        **keys,
    )
    needs = {"requires": [{"artifact": "consensus_plan", "inline": True}]}
    build = flows.agent("build", "write('plan', prompt)", input=needs)
    bindings = {name: f"as-{name}" for name in names}
    return flows.launch(product, node, build, choices={"bindings": bindings})


def test_a_person_resolves_a_partial_draft_a_dead_participant_and_a_garbled_verifier(product, page):
    code = """
if me == 'd':
    os._exit(1)
elif role == 'draft':
    say(f'Plan of {me} <img src=x> ' + 'long ' * 1000 * (me == 'a') + 'end')
    reply['stopReason'] = 'max_tokens' if me == 'c' else 'end_turn'
elif me == 'b':
    say('```json signoff:output\\n{"axes": \\n```')
else:
    verdict('storage')
"""
    run = launch(product, code, "abcd")
    request = run.request("consensus")
    page.goto(f"{product.url}/inbox/{request.id}")
    a, b, c, d = (page.locator(f"[data-draft-of={name}]") for name in "abcd")
    expect(a).to_contain_text("a technical failure of b, and no disagreement")
    expect(a).not_to_contain_text("long end")
    expect(b).to_contain_text("c disagrees on storage. Use cents")
    for words in ("Partial", "max_tokens", "Plan of c <img src=x>"):
        expect(c).to_contain_text(words)
    expect(d).to_contain_text("Unavailable")
    expect(page.get_by_role("button", name="No draft of d")).to_be_disabled()
    assert request.try_answer("pick:d").status_code == 422 and not serious_violations(page)
    page.get_by_role("link", name="The whole debate").click()
    expect(page.locator("#main")).to_contain_text("long end")
    assert "disagrees storage" in product.cli("inbox", request.id)
    page.goto(f"{product.url}/runs/{run.id}")
    expect(page.locator("#children li")).to_have_count(6)
    page.get_by_role("link", name="Round 1: draft b").click()
    expect(page.locator("#log")).to_contain_text("Plan of b")
    page.goto(f"{product.url}/inbox/{request.id}")
    page.get_by_role("button", name="Use my resolution").click()
    expect(page.locator("[data-decision] [data-error]")).to_contain_text("Write the resolution")
    page.get_by_label("Your resolution").fill("Store cents")
    page.get_by_role("button", name="Use my resolution").click()
    run.request("review")
    [plan] = [each for each in run["evidence"] if each["name"] == "consensus_plan"]
    assert (flows.body(run, "consensus_plan"), plan["source"]) == ("Store cents", "person")
