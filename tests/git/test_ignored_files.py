import os

import pytest

from tests.rig.flows import agent, body, command, gates, human, launch, produces

IGNORES = {".gitignore": "lib/\nout/\nvendor/\n*.local\n.env\n"}


def project(product, **setup):
    return product.project(product.repository(IGNORES), **setup)


def checked(product, code, *scripts, **setup):
    """An agent, then those commands, the last of which is the check."""
    *before, check = scripts
    names = [*(f"step{n}" for n in range(len(before))), "check"]
    return launch(
        product,
        agent("work", f"write('new'); {code}", names[0]),
        *map(command, names, before, names[1:]),
        command("check", check, "review", "check"),
        human("review"),
        project=project(product, **setup),
    )


@pytest.mark.parametrize("path", ["lib/x", "a/-é \n.local"])
def test_a_check_cannot_pass_on_a_file_that_would_not_land(product, path):
    run = checked(product, f"write({path!r}, 'mine')", "true", "cat lib/x || cat a/*.local")
    run.reaches("failed")
    assert f"would not land: {path.removesuffix('/x')}\n" in body(run, "check")
    assert (run.worktree / path).read_text() == "mine"


def test_a_reviews_gate_cannot_either(product):
    review = human("review", pre_finish=gates(("command_check", {"command": "test ! -e lib/x"})))
    work = agent("work", "write('new'); write('lib/x')", "review")
    run = launch(product, work, review, project=project(product))
    assert run.approve().promote() and (run.worktree / "lib/x").exists()


def test_a_check_sees_what_commands_made_and_what_is_installed_in_it(product):
    code = "write('vendor/b'); write('node_modules/c'); write('out/old'); write('lib/x')"
    code += "; os.system('git add -f lib/x')"
    check = "cat vendor/a vendor/b node_modules/c out/built lib/x"
    setup = "mkdir vendor && touch vendor/a"
    run = checked(product, code, "touch out/built", check, setup=setup)
    assert run.request("review") and "would not land" not in body(run, "check")


def test_a_check_sees_copied_in_files_and_the_flows_artifacts(product):
    repository = product.repository(IGNORES)
    repository.write({".env": "A=1"})
    plan = produces("plan", "plan", path="out/plan.md")
    run = launch(
        product,
        agent("work", "write('new'); write('out/plan.md')", "check", output=plan),
        command("check", "cat .env out/plan.md", "review", "check"),
        human("review"),
        project=product.project(repository, copy_in=[".env"]),
    )
    assert run.request("review")


def test_what_was_withheld_comes_back_over_what_the_check_wrote(product):
    code = "write('lib/x', 'mine'); write('a.local', 'mine')"
    run = checked(product, code, "mkdir lib && echo theirs | tee lib/x lib/y a.local")
    run.request("review")
    assert {(run.worktree / each).read_text() for each in ("lib/x", "a.local")} == {"mine"}
    assert sorted(os.listdir(run.worktree / "lib")) == ["x", "y"]


def test_it_comes_back_when_the_host_dies_during_the_check(own_product):
    product = own_product()
    run = checked(product, "write('lib/x', 'mine')", "touch began; sleep 600")
    run.wait(lambda: run["worktree"] and (run.worktree / "began").exists())
    assert not (run.worktree / "lib").exists()
    product.kill("host")
    product.up()
    assert (run.reaches("crashed").worktree / "lib/x").read_text() == "mine"
