"""Commands and checks on real services."""

import pytest

from tests.rig.flows import command, launch, loop, source


def test_a_failed_check_goes_back_to_the_agent_with_its_output(product):
    project = product.project(test="test -e fixed || { echo it is broken; exit 1; }")
    run = product.launch("write('fixed' if restored else 'wrong')", project)
    run.request("review")
    assert "Feedback from check:\nit is broken\n" in run.transcript("prompt")[1]
    assert run.evidence() == [("check", "superseded"), ("check", "current")]


@pytest.mark.drill
def test_the_card_of_a_check_that_still_fails_shows_its_output(product):
    routes = {"success": "done", "failure": "work"}
    check = command("check", "! echo 1 failed", routes, "check", rework=loop("work", 0))
    request = launch(product, command("work", "touch a", "check"), check).request("escalation")
    card = product.http.get(f"{product.url}/inbox/{request.id}").text
    assert "1 failed" in card.partition('id="log-')[2]


def test_a_command_is_ended_at_its_time_limit(product):
    node = command("a", "sleep 600", type="check", settings={"timeoutMs": 200})
    run = product.launch(project=product.project(flow=source(node))).reaches("failed")
    assert "time limit" in run["problem"]["message"]
    assert run.processes() == []


def test_values_reach_a_command_as_data(product):
    flow = """
        schemaVersion: 1
        name: data
        nodes:
          - id: big
            type: cli
            action: {command: 'yes | head -c 200000'}
            transitions: {success: use}
          - id: use
            type: cli
            action:
              command: |
                printf %s {{ task.title }} > bare
                printf %s "{{ task.title }}" > double
                printf %s '{{ task.title }}' > single
                printf %s "{{ steps.big.output }}" > big
            transitions: {success: done}
    """
    title = """it's $(touch marker) `touch marker` "{{ run.id }}" * \\"""
    run = product.launch(project=product.project(flow=flow), title=title).reaches("review")
    assert {(run.worktree / name).read_text() for name in ("bare", "double", "single")} == {title}
    assert (run.worktree / "big").read_text() == "y\n" * 100_000
    assert not (run.worktree / "marker").exists()


def test_what_a_check_leaves_in_the_tree_is_undone(product):
    test = "echo x > README.md; echo x > litter; mkdir g; echo o > g/.gitignore; touch g/o;"
    test += " rm new.txt; git add -A; git commit -qm sneaky"
    repository = product.repository()
    run = product.launch(project=product.project(repository, test=test)).approve().promote()
    assert repository.files() == {"README.md", "new.txt"}
    assert repository.git("show", "main:README.md") == "hello"
    assert "sneaky" not in repository.git("log")
    assert not (run.worktree / "litter").exists()
