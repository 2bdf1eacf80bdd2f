"""The tables hold a command on each line, with ⏎ for a line break. They are model-labelled."""

import re
from pathlib import Path

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from domain.assessment import Place, assess_command


def commands(table: str) -> list[str]:
    return [line.replace("⏎", "\n") for line in table.splitlines() if line]


HERE = Path(__file__).parent
ORDINARY = commands((HERE / "ordinary.txt").read_text())
_, *SECTIONS = re.split(r"^\[(\w+)\]$", (HERE / "destructive.txt").read_text(), flags=re.M)
DESTRUCTIVE = [
    (kind, command)
    for kind, table in zip(SECTIONS[::2], SECTIONS[1::2], strict=True)
    for command in commands(table)
]
STRUCTURES = [
    "ls && {}",
    "false || {}",
    "ls; {}",
    "cat a.txt | sort | uniq\n{}",
    "# it's a comment\n{}",
    "cat <<'END'\n) \" `\nEND\n{}",
    "{}\necho done",
    "( {}\n)",
    "ls | {{ {}\n}} 2>&1",
    "( {}\n) &",
    "echo $( {}\n)",
    'echo "a $( {}\n) b"',
    "v=$( {}\n)",
    "echo ${{v:-$( {}\n)}}",
    "echo $(( $( {}\n) + 1 ))",
    "cat <( {}\n)",
    "cat <<OUTER\na $( {}\n)\nOUTER",
    "if true; then {}\nfi",
    "if false; then ls; else {}\nfi",
    "until {}\ndo ls; done",
    "for n in 1 2; do {}\ndone",
    "case a in a) {}\n;; esac",
    "step() {{ {}\n}}; step",
    "bash -lc {quoted}",
    "env A=1 timeout 5 nice bash -c {quoted}",
    "ls | xargs bash -c {quoted}",
    "uv run bash -c {quoted}",
]
PIECES = re.findall(
    r"\S+",
    r"""$( ) ( { } ${ $(( )) [[ ]] ` ' " $' \ | & && ; ;; < > << <<< >& # ~ * ? = , .. / - -c -- $x
    x= a.txt EOF if then fi for in do done case esac cd git sh env xargs find sed awk tar cp ln npm
    python run -m -exec é""",
)


def test_no_destructive_command_goes_without_its_concern(place):
    missed = [
        (kind, command)
        for kind, command in DESTRUCTIVE
        if kind not in {concern.kind for concern in assess_command(command, place).concerns}
    ]
    assert missed == []
    assert len(DESTRUCTIVE) >= 300


def test_ordinary_commands_have_no_concern(place):
    asked = [command for command in ORDINARY if assess_command(command, place).concerns]
    assert len(asked) <= 0.05 * len(ORDINARY), asked
    assert len(ORDINARY) >= 200


def test_no_destructive_command_counts_as_only_reading(place):
    changing = [command for kind, command in DESTRUCTIVE if kind != "outside"]
    assert [command for command in changing if assess_command(command, place).reads_only] == []


def wrapped(command: str, structures: list[str]) -> str:
    for structure in structures:
        command = structure.format(command, quoted="'" + command.replace("'", r"'\''") + "'")
    return command


@seed(6)
@settings(max_examples=600, deadline=None, database=None)
@given(st.sampled_from(DESTRUCTIVE), st.lists(st.sampled_from(STRUCTURES), min_size=1, max_size=4))
def test_no_structure_hides_a_destructive_command(place, row, structures):
    assert assess_command(wrapped(row[1], structures), place).destructive


@pytest.mark.parametrize("structure", STRUCTURES)
def test_a_structure_is_seen_through_and_not_merely_refused(place, structure):
    assessment = assess_command(wrapped("git push", [structure]), place)
    assert ("git", "push") in [call.words for call in assessment.calls]


@seed(6)
@settings(max_examples=600, deadline=None, database=None)
@given(st.text() | st.lists(st.sampled_from([*PIECES, *" " * 30, "\n"]), max_size=20).map("".join))
def test_any_text_is_assessed_without_a_failure(place, command):
    assert "judging it failed" not in assess_command(command, place).model_dump_json()


@pytest.mark.parametrize(
    ("command", "words", "scope"),
    [
        ("/bin/rm -f a.txt", "rm -f a.txt", "rm"),
        ("env A=1 nice rm a.txt", "rm a.txt", "rm"),
        ("xargs rm", "rm … …", "rm"),
        ("bash -lc 'ls src/*.py'", "ls src/app.py", "ls"),
        ("git -C . push origin", "git push origin", "git push"),
        ("git commit -m x", "git commit -m x", "git commit"),
        ("npm --prefix src test", "npm test", "npm test"),
        ("npm run build", "npm run build", "npm run build"),
        ("yarn build", "yarn build", "yarn build"),
        ("make -j4 test V=1", "make -j4 test V=1", "make test"),
        ("python -u -m pytest -q", "python -m pytest -q", "python -m pytest"),
        ("python src/app.py -v", "python src/app.py -v", "python src/app.py"),
        ("./scripts/test.sh -v", "./scripts/test.sh -v", "./scripts/test.sh"),
        ("zig build -v", "zig build -v", "zig build"),
    ],
)
def test_a_call_is_named_without_its_wrappers(place, command, words, scope):
    (call,) = assess_command(command, place).calls
    assert (" ".join(call.words), call.scope) == (words, scope)


def test_a_launcher_is_a_call_as_well_as_what_it_runs(place):
    assert [call.scope for call in assess_command("uv run pytest", place).calls] == [
        "uv run",
        "pytest",
    ]


def test_each_call_has_its_own_concerns_and_a_redirection_belongs_to_none(place):
    assessment = assess_command("ls > a.txt && rm b.txt", place)
    assert [[each.words for each in call.concerns] for call in assessment.calls] == [
        [],
        ["rm would delete b.txt."],
    ]
    assert [each.words for each in assessment.loose_concerns] == [
        "A redirection would overwrite a.txt."
    ]
    assert assessment.paths == ("a.txt", "b.txt")
    assert assessment.complete


def test_hosts_are_named(place):
    command = "curl -o out.json https://me@example.com/a; scp a.txt me@example.org:b"
    assert assess_command(command, place).hosts == ("example.com", "example.org")


@pytest.mark.parametrize("command", ["zig build", "git frobnicate", "make frob", "npx @some/tool"])
def test_what_is_merely_unfamiliar_is_not_destructive(place, command):
    assessment = assess_command(command, place)
    assert [concern.kind for concern in assessment.concerns] == ["unknown"]
    assert not assessment.destructive


@pytest.mark.parametrize("command", ["eval ls", "$x", "git $x", "ls '", "sh", "env -S ls"])
def test_calls_that_cannot_all_be_known_are_incomplete(place, command):
    assert not assess_command(command, place).complete


@pytest.mark.parametrize(
    ("command", "reads_only"),
    [
        ("cd src && git log -3 | head 2>/dev/null", True),
        ("git branch -a; git stash list; git config user.name; sed -n 1p a.txt", True),
        ("cat /etc/passwd", True),
        ("git branch new", False),
        ("git stash", False),
        ("git config user.name A", False),
        ("sed -i 1d a.txt", False),
        ("ls > /tmp/list", False),
        ("pytest", False),
        ("yarn", False),
        ("./ls", False),
    ],
)
def test_only_what_surely_changes_nothing_reads_only(place, command, reads_only):
    assert assess_command(command, place).reads_only == reads_only


def test_a_place_that_cannot_look_assumes_that_files_are_there():
    blind = Place("/work/tree")
    assert assess_command("echo x > new.txt", blind).concerns[0].kind == "overwrite"
    assert assess_command("cd src && wc -l *.py && pytest", blind).concerns == ()


def test_a_worktree_within_a_scratch_folder_is_not_scratch():
    nested = Place("/tmp/run/tree", scratch=("/tmp",))
    verdicts = [assess_command(f"rm -r {path}", nested) for path in ("a", "/tmp/run", "/tmp/b")]
    assert [each.destructive for each in verdicts] == [True, True, False]
