"""Tool calls in the shapes that each agent's adapter sends."""

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from domain.action import Action, FileEdit
from domain.assessment import assess

TREE = "/work/tree"
OLD, OTHER, NEW = f"{TREE}/a.txt", f"{TREE}/b.txt", f"{TREE}/new.txt"
TEXT, EDITED = "one\ntwo\nthree\n", "one\n2\nthree\n"


def call(kind, title="", *paths, **input):
    return Action(kind=kind, title=title, input=input or None, paths=paths)


def edit(title, path, old, new, *before, **input):
    edits = (FileEdit(path=path, old=old, new=new),)
    return call("edit", title, *before, path, **input).but(edits=edits)


def patch(*files):
    return call("edit", "files", filepath="a.txt, b.txt", diff="", files=list(files))


CLAUDE = [
    ("", call("execute", "ls", command="ls", description="List")),
    ("delete", call("execute", "ls", command="rm a.txt")),
    ("", edit("Write new.txt", NEW, None, TEXT, file_path=NEW, content=TEXT)),
    ("overwrite", edit("Write a.txt", OLD, None, TEXT, file_path=OLD, content=TEXT)),
    ("", edit("Edit a.txt", OLD, "two", "", file_path=OLD, old_string="two", new_string="")),
    ("overwrite", edit("Edit", f"{TREE}/.git/config", "a", "b", old_string="a")),
    ("outside", edit("Edit", f"{TREE}/outside/passwd", "a", "b", old_string="a")),
    ("", call("other", "NotebookEdit", notebook_path=OLD, new_source="1")),
    ("", call("read", "Read a.txt", OLD, file_path=OLD)),
    ("outside", call("read", "Read", file_path="~/.netrc")),
    ("", call("search", 'grep "/api"', pattern="/api", path="src")),
    ("outside", call("search", "Find `/etc/*`", pattern="/etc/*")),
    ("send", call("fetch", "Fetch https://example.com", url="https://example.com")),
    ("", call("think", "Update TODOs", todos=[])),
    ("unknown", call("switch_mode", "Approve Plan", plan="…")),
    ("unknown", call("other", "db: query", command="ls")),
    ("send unknown", call("other", "slack: send_message", text="hi")),
    ("delete unknown", call("other", "Monitor", command="rm a.txt")),
]
CODEX = [
    ("", call("execute", "ls", command="/bin/bash -lc 'rg main'", cwd=TREE)),
    ("delete", call("execute", command=["bash", "-lc", "rm a.txt"])),
    ("", call("execute", command=["echo", "a; rm a.txt"])),
    ("push", call("execute", command="""'echo '"'a'"'; git push'""", cwd=TREE)),
    ("overwrite", call("execute", command="ls > app.py", cwd=f"{TREE}/src")),
    ("outside", call("execute", command="pwd", cwd="/etc")),
    ("outside", call("execute", command="ls", additionalPermissions={"network": {}})),
    ("send", call("execute", "https network access to example.com", command="npm ci")),
    ("send opaque unknown", call("execute", "https network access", url="https://example.com")),
    ("", edit("Edit files", NEW, None, TEXT)),
    ("overwrite", edit("Edit files", OLD, None, TEXT)),
    ("", edit("Edit files", OLD, TEXT, EDITED)),
    ("delete", edit("Edit files", OLD, TEXT, "")),
    ("", edit("Edit files", NEW, "", "", OLD)),
    ("overwrite", edit("Edit files", OTHER, TEXT, EDITED, OLD)),
    ("overwrite", call("edit", "Edit files", OLD)),
    ("opaque", call("edit", "Edit files")),
    ("unknown", call("execute", "ls: ls", server="ls", tool="ls", arguments={})),
    ("outside", call("read", "List files in '/etc'")),
    ("send", call("search", "Web search: acp", type="webSearch", query="acp")),
    ("outside unknown", call("other", "Additional sandbox permissions", permissions={})),
]
GEMINI = [
    ("", call("execute", "npm test")),
    ("push", call("execute", "git push")),
    ("opaque", call("execute")),
    ("overwrite", call("execute", command="ls > app.py", dir_path="src")),
    ("opaque", call("execute", command="ls > app.py", dir_path=["new", "new] (x"])),
    ("", edit("Writing to new.txt", NEW, "", TEXT)),
    ("overwrite", edit("Writing to a.txt", OLD, TEXT, EDITED)),
    ("", edit("a.txt: two => 2", OLD, TEXT, EDITED)),
    ("send", call("fetch", "Processing URLs and instructions from prompt: https://example.com")),
    ("send", call("search", 'Searching the web for: "acp"')),
    ("unknown", call("other", "query(table: users)")),
    ("opaque", call("other", "rm -rf src")),
]
OPENCODE = [
    ("", call("execute", "ls", TREE, command="ls")),
    ("overwrite", call("execute", "x", command="ls > app.py", workdir="src")),
    ("", edit(NEW, NEW, "", TEXT, filepath=NEW, diff="…")),
    ("overwrite", edit(OLD, OLD, TEXT, EDITED, filepath=OLD, oldString="", diff="…")),
    ("overwrite", edit(OLD, OLD, TEXT, EDITED, filePath=OLD, content=EDITED, diff="…")),
    ("", edit(OLD, OLD, "one", "1", filePath=OLD, oldString="one", diff="…")),
    ("", patch({"filePath": OLD, "type": "update"}, {"filePath": NEW, "type": "add"})),
    ("delete", patch({"filePath": OLD, "type": "delete"})),
    ("overwrite", patch({"filePath": OLD, "type": "move", "movePath": OTHER})),
    ("overwrite", call("edit", patchText="*** Update File: a.txt\n*** Move to: b.txt")),
    ("outside unknown", call("other", "/etc", "/etc", filepath="/etc/passwd", parentDir="/etc")),
]
ANY_AGENT = [
    ("delete", call("delete", "", OLD)),
    ("", call("move", "", OLD, NEW)),
    ("overwrite", call("move", "", OLD, OTHER)),
    ("opaque", call("move", "", OLD)),
    ("unknown", call("teleport")),
]


@pytest.mark.parametrize(("kinds", "action"), CLAUDE + CODEX + GEMINI + OPENCODE + ANY_AGENT)
def test_a_tool_call_has_exactly_its_concerns(place, kinds, action):
    assert {concern.kind for concern in assess(action, place).concerns} == set(kinds.split())


@pytest.mark.parametrize(
    ("action", "scope", "reads_only"),
    [
        (call("read", "Read a.txt", OLD), "read", True),
        (edit("Edit files", OLD, TEXT, EDITED), "edit", False),
        (call("fetch", url="https://example.com"), "fetch", False),
        (call("think", "Explore", prompt="…"), "think", False),
        (call("execute", "git status"), "git status", True),
        (call("execute", "db: query", server="db", tool="query", arguments={}), "db: query", False),
        (call("other", "query(table: users)"), "query", False),
    ],
)
def test_a_grant_would_cover_the_type_or_name_of_the_tool(place, action, scope, reads_only):
    assessment = assess(action, place)
    assert ([each.scope for each in assessment.calls], assessment.reads_only) == (
        [scope],
        reads_only,
    )


KEYS = st.sampled_from(["command", "cwd", "path", "files", "filePath", "diff", "url", "arguments"])
INPUTS = st.recursive(
    st.none() | st.integers() | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=6,
)


@seed(6)
@settings(max_examples=300, deadline=None, database=None)
@given(st.sampled_from(["execute", "edit", "read", "move", "fetch", "other"]), st.text(), INPUTS)
def test_any_input_is_assessed_without_a_failure(place, kind, title, input):
    assessment = assess(Action(kind=kind, title=title, input=input), place)
    assert "judging it failed" not in assessment.model_dump_json()
