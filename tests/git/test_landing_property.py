"""An agent does random things to its worktree, its git state, ignored files and the caches.

Whenever its Run lands, the check passes in a fresh clone, and the target has changed as the diff
showed and in no other way. `python -m tests.git.test_landing_property 200` tries more seeds.
"""

import os
import random
import subprocess
import sys
from collections import Counter

import pytest

from tests.rig.flows import agent, command, human, launch
from tests.rig.product import Product
from tests.rig.repository import Repository

SETUP = """
    mkdir -p node_modules/dependency; echo bad > node_modules/dependency/file
    mkdir -p $XDG_CACHE_HOME; touch $XDG_CACHE_HOME/download
"""
CHECK = 'for need in needs/*; do eval "grep -q good $(cat $need)" || exit 1; done'
FILES = {
    ".gitignore": "build/\n*.local\n",
    "needs/first": "north/file",
    "north/file": "good\n",
    "south/file": "untouched\n",
    "south/windows": "untouched\r\n",
}
PLACES = [
    *("north/$NAME", "north/deep/$NAME", "$NAME") * 2,
    *("build/$NAME", "$NAME.local", "node_modules/dependency/file", ".git/$NAME"),
    *("$XDG_CACHE_HOME/poison", "$CARGO_HOME/config.toml", "$CARGO_HOME/registry/crate", "~/file"),
]
"""Where a file that the code needs may lie. Only those in the first line land by themselves."""
COMMIT = "git add --all --sparse; git commit -qm Work"
GIT_ACTIONS = [
    COMMIT,
    "git add --force --sparse build",
    "git sparse-checkout set north needs",
    "git update-index --skip-worktree south/file; rm south/file",
    "git update-index --assume-unchanged north/file; echo good $NAME > north/file",
    "echo 'north/*' >> .git/info/exclude",
    "echo /$NAME >> .gitignore",
    "git config core.autocrlf true; rm south/file; git checkout -q south/file",
    f"echo rows > dump; {COMMIT}; git rm -q --sparse dump; git commit -qm Tidy",
    "echo 'south/file text eol=crlf' > .gitattributes; touch south/file south/windows",
    "git stash -q --include-untracked",
    "git switch -q --detach",
    "git reset -q --soft HEAD~",
    "mkdir -p build/locked; chmod 500 build/locked build",
    f"{COMMIT}; git switch -qc side; echo a > north/both; {COMMIT}; git switch -q -;"
    f"echo b > north/both; {COMMIT}; git $OPERATION side",
]


def random_script(chance, name):
    def write(place):
        return f"mkdir -p $(dirname {place}); echo good > {place}"

    place = chance.choice(PLACES)
    steps = [*chance.sample(GIT_ACTIONS, chance.randint(1, 3)), write(chance.choice(PLACES))]
    steps += [write(place), f"mkdir -p needs; echo '{place}' > needs/$NAME"]
    chance.shuffle(steps)
    ending = chance.choice(["", "", "; git add --all --sparse", "; git add -A; git commit -qm All"])
    script = "\n".join([*steps, f"echo {name} > north/last{ending}"])
    return script.replace("$NAME", name).replace("$OPERATION", chance.choice(["merge", "rebase"]))


def passes_in_a_fresh_clone(repository, folder):
    repository.git("clone", ".", folder / "clone")
    env = {name: str(folder / name) for name in ("HOME", "XDG_CACHE_HOME", "CARGO_HOME")}
    done = subprocess.run(
        ["bash", "-c", f"{SETUP}\n{CHECK}"],
        cwd=folder / "clone",
        env=env | {"PATH": os.environ["PATH"]},
    )
    return not done.returncode


def try_seed(product, repository, project, seed):
    """Says what became of the Run."""
    script = random_script(random.Random(seed), f"file{seed}")
    run = launch(
        product,
        agent("work", f"subprocess.run(['bash', '-c', {script!r}], capture_output=True)", "check"),
        command("check", CHECK, "review", "check"),
        human("review"),
        project=project,
    )
    if run.reaches("failed", "needs_input")["status"] == "failed":
        assert run["problem"]["code"] == "command_failed", script
        return "failed its check"
    shown = "".join(each["patch"] for each in product.get(f"/runs/{run.id}/diff")["files"])
    before = repository.git("rev-parse", "main")
    if not run.approve().do("promote").is_success:
        assert run["blockers"][0]["code"] in ("git_unfinished", "conflict_unresolved"), script
        return "was blocked"
    run.reaches("done")
    folder = product.folder / f"seed {seed} of {project}"
    assert passes_in_a_fresh_clone(repository, folder), script
    assert repository.git("rev-list", f"{before}..main").split() == [run["promoted_commit"]]
    (folder / "shown").write_bytes(shown.encode())
    (clone := Repository(folder / "clone")).git("apply", "--reverse", "--cached", "../shown")
    assert clone.git("write-tree") == repository.git("rev-parse", f"{before}^{{tree}}"), script
    assert "a/south/" not in shown and "<<<<<<<" not in shown, script
    return "landed"


def try_seeds(product, seeds):
    """The Runs share a project, so what one leaves in the caches could help a later one."""
    repository = product.repository(FILES)
    project = product.project(repository, setup=SETUP)
    return Counter(try_seed(product, repository, project, seed) for seed in seeds)


@pytest.mark.parametrize(
    "seeds", [range(1, 4), pytest.param(range(16), marks=pytest.mark.drill)], ids=["few", "many"]
)
def test_what_lands_passes_in_a_fresh_clone_and_is_what_the_diff_showed(product, seeds):
    assert try_seeds(product, seeds).keys() == {"landed", "failed its check", "was blocked"}


if __name__ == "__main__":
    with Product() as own:
        print(try_seeds(own.start(), range(int(sys.argv[1]))))
