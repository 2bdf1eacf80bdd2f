from tests.agents.model import plan
from tests.assistants.talking import reply


def test_as_the_librarian_it_can_propose_and_is_denied_a_command(product, runner):
    project = product.project()
    product.http.delete("/librarian")
    text = plan(f"propose {project}", "run ran.txt")
    product.post("/librarian/messages", text=text, runner=runner.name)

    turn = reply(product)
    assert turn["state"] == "answered", turn["problem"]
    assert [each["tool"] for each in turn["proposals"]] == ["create_task"]
    assert runner.model.turns[-1].mentions("The librarian has only Signoff's tools.")
