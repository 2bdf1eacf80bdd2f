import re

from playwright.sync_api import expect

from tests.assistants.talking import add_librarian
from tests.rig.browser import open_page, serious_violations
from tests.rig.people import teammate
from tests.rig.product import Request, Run, script

CLEAR = "rgba(0, 0, 0, 0)"
LIBRARIAN = """
    [project] = json.loads(tool('list_projects'))['items']
    made = history and history[0]['proposals'][0]['made']
    if not history:
        [related] = json.loads(tool('find_tasks', project=project['name'], q='export'))['items']
        tool('create_task', project=project['name'], title='Export every row', goal=wish,
             context=f"See {related['key']}.", acceptance=['The last row is in the file'])
        say(f"This is close to **{related['key']}**. Here is a statement. <img src=x>")
    elif wish == 'Dawdle':
        time.sleep(600)
    elif wish.startswith('Ask'):
        tool('ask_teammate', task=made, to=wish.split()[1], question='Keep the old column?',
             format='yes_no')
    else:
        [asked] = json.loads(tool('get_task', task=made))['clarifications']
        tool('launch_task', task=made)
        say(f"The answer was {asked['answer']['label']}.")
"""


def test_a_wish_becomes_a_clarified_and_launched_task(product, browser):
    project = product.project()
    person, colleague = (teammate(product, "member", project) for _ in range(2))
    related = product.post(f"/projects/{project}/tasks", title="Speed up the export")["id"]
    (path := product.board / "librarian").write_text(script(LIBRARIAN))
    runner = add_librarian(product, f"script={path}")
    page = open_page(browser, person.post("/signin-links")["url"])

    def say_and_confirm(text, proposed):
        page.get_by_label("Message to the librarian").fill(text)
        page.get_by_role("button", name="Send").click()
        card = page.get_by_role("region", name=f"Proposal: {proposed}")
        expect(card).to_contain_text("Proposed")
        expect(page.get_by_role("button", name="Send")).to_be_enabled()
        assert serious_violations(page) == []
        card.get_by_role("button", name="Confirm").click()
        expect(card).to_contain_text("Confirmed")
        return card.get_by_role("link", name="Open the").get_attribute("href").split("/")[-1]

    page.get_by_role("link", name="Librarian").click()
    page.get_by_label("Runner").select_option(runner)
    task = say_and_confirm("The export loses its last row", "Create task")
    expect(page.get_by_role("log")).to_contain_text("Here is a statement. <img src=x>")
    assert product.get(f"/tasks/{related}")["key"] in product.get(f"/tasks/{task}")["prompt"]

    question = say_and_confirm(f"Ask {colleague.name} about the old column", "Ask teammate")
    assert product.get(f"/tasks/{task}")["hold"] == "clarification_pending"
    Request(colleague, question).answer("yes")

    run = Run(product, say_and_confirm("Go ahead", "Launch task"))
    expect(page.get_by_role("log")).to_contain_text("The answer was Yes.")
    assert "Keep the old column?" in run.wait(lambda: run.transcript("prompt"))[0]
    launched = product.events(f"run/{run.id}")[0]
    assert (launched["actorname"], launched["actortoken"]) == (person.name, "librarian")

    page.get_by_label("Message to the librarian").fill("Dawdle")
    page.get_by_label("Message to the librarian").press("Control+Enter")
    expect(page.get_by_role("timer")).to_have_text(re.compile(r"\d:\d\d"))
    page.get_by_role("button", name="Send").hover()
    expect(page.get_by_role("button", name="Send")).to_have_css("background-color", CLEAR)
    page.get_by_role("button", name="Stop").click()
    expect(page.get_by_role("button", name="Send again")).to_be_visible()
    assert page.complaints == []
    page.context.close()
