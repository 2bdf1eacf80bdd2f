import pytest

from runtime.host.git.diff.page import page
from schemas import patch
from schemas.host.diff import Diff, Rest, Reviewed
from tests.rig.changes import Change, numbered
from tests.rig.repository import Repository


def committed(folder, before, after):
    """Commits the change, and returns a function that gives its files as the host reads them."""
    repository = Repository(folder, before)
    base = repository.git("rev-parse", "HEAD")
    for name in before.keys() - after.keys():
        (folder / name).unlink()
    query = Diff(project="", run="", base=base, tree=repository.commit(after))
    repository.git("config", "core.bare", "true")  # As a Run's store is.
    return lambda **more: {
        each.path: each for each in page(folder / ".git", query.but(**more)).files
    }


def test_the_base_commit_decides_what_is_generated(tmp_path):
    attributes = {
        ".gitattributes": "*.pb linguist-generated\nread.lock -linguist-generated\n",
        "api/.gitattributes": "out/** linguist-generated=true\n",
    }
    folded = ["a.pb", "api/out/b.py", "yarn.lock", "web/package-lock.json", "app.min.js"]
    after = attributes | dict.fromkeys([*folded, "read.lock", "mine.py", "out/b.py"], "new\n")
    after |= {".gitattributes": "* linguist-generated\n", "moved.pb": numbered(21)}
    files = committed(tmp_path, attributes | {"moved.py": numbered(20)}, after)()
    assert {path for path, file in files.items() if file.folded == "generated"} == set(folded)
    assert all(bool(file.patch) != (path in folded) for path, file in files.items())
    assert (files["a.pb"].added, files["moved.pb"].old_path) == (1, "moved.py")


def test_the_pieces_of_a_patch_make_the_whole_with_the_same_line_numbers(tmp_path):
    after = numbered(900, **{f"_{n}": "a\nb" for n in range(5, 900, 9)})
    files = committed(tmp_path, {"a": numbered(900)}, {"a": after})
    whole, lines, text = files(path="a")["a"].patch, [], ""
    rest = Rest(start=0, old=0, new=0)
    while rest:
        piece = files(path="a", lines=37, start=rest.start)["a"]
        lines += patch.lines(piece.patch, rest.old, rest.new)
        text, rest = text + piece.patch, piece.rest
    assert (text, lines) == (whole, list(patch.lines(whole)))
    assert all(after.split("\n")[each.new - 1] == each.text for each in lines if each.kind == "add")


def test_a_reviewer_ticks_files_reads_context_and_then_sees_only_what_changed_since(product):
    change = Change(
        product, {"a": numbered(50)}, {"a": numbered(50, _49="new"), "b": "1\n", "c": "1\n"}
    )
    id = change.run.id
    asked = ("lines", id, "a", "--first", 49, "--json")
    assert product.cli(*asked) == {"first": 49, "lines": ["new", "line 50"], "total": 50}
    assert product.cli(*asked, "--tree", change.run["base"])["lines"][0] == "line 49"
    assert "There is no file" in product.refused("lines", id, "../a")
    piece = change.files(path="a", lines=2)["a"]
    rest = change.files(path="a", lines=37, start=piece["rest"]["start"])["a"]
    assert piece["patch"] + rest["patch"] == change.files()["a"]["patch"]

    for path in "abc":
        product.cli("viewed", id, path)
    assert product.cli("viewed", id, "c", "--clear", "--json")["version"] is None
    assert "not part of this diff" in product.refused("viewed", id, "README.md")
    assert "not reviewed" in product.refused("diff", id, "--since-review")

    change.rework({"b": "2\n"})
    assert [file["viewed"] for file in change.files().values()] == [True, False, False]
    assert product.cli("diff", id, "--stat").count("viewed") == 1
    assert "-1\n+2\n" in product.cli("diff", id, "--since-review")
    assert list(change.files(since_review=True)) == ["b"]
    change.rework({"d": "1\n"})
    assert list(change.files(since_review=True)) == ["d"]


def test_each_file_gets_its_own_patch_whatever_became_of_it(product):
    before = {
        "to link": "a\n",
        "to folder": "b\n",
        "to file/x": "c\n",
        "mode": "d\n",
        "gone": "e\n",
    }
    code = """
        os.remove("to link"); os.symlink("mode", "to link")
        os.remove("to folder"); write("to folder/y", "diff --git a/b b/b\\n")
        os.remove("to file/x"); os.rmdir("to file"); write("to file", "++ two\\n")
        os.chmod("mode", 0o755); os.remove("gone"); write("empty", "")
        Path(os.fsdecode(b"latin\\xe9")).write_bytes(b"caf\\xe9\\n")
    """
    run = product.launch(code, product.project(product.repository(before)))
    run.request("review")
    files = product.get(f"/runs/{run.id}/diff")["files"]
    assert {f["path"]: (f["status"], f["mode"], f["added"], f["removed"]) for f in files} == {
        "to link": ("modified", "symlink", 1, 1),
        "to folder": ("deleted", None, 0, 1),
        "to folder/y": ("added", None, 1, 0),
        "to file/x": ("deleted", None, 0, 1),
        "to file": ("added", None, 1, 0),
        "mode": ("modified", "executable", 0, 0),
        "gone": ("deleted", None, 0, 1),
        "empty": ("added", None, 0, 0),
        "latin\ufffd": ("added", None, 1, 0),
    }
    for file in files:
        assert product.get(f"/runs/{run.id}/diff", path=file["path"])["files"] == [file]
    product.post(f"/runs/{run.id}/threads", path="latin\ufffd", line=1, text="Use UTF-8")
    assert "caf\ufffd" in product.http.get(f"{product.url}/runs/{run.id}/review").text


@pytest.mark.drill
def test_every_file_of_a_long_diff_can_be_reached(product):
    after = {f"f/{n:03}": f"{n}\n" for n in range(420)} | {"old": None, "new": numbered(9)}
    change = Change(product, {"old": numbered(9)}, after)
    listed = product.cli("diff", change.run.id, "--json")
    assert [file["path"] for file in listed["files"]] == sorted(after.keys() - {"old"})
    assert (listed["added"], listed["files"][-1]["old_path"]) == (None, "old")
    assert list(change.files(filter="F/41")) == [f"f/41{n}" for n in range(10)]
    assert "Showing 401–421" in product.http.get(change.url, params={"around": "f/419"}).text
    assert "Go to the first" in product.http.get(change.url, params={"offset": 999}).text


@pytest.mark.drill
def test_what_came_from_the_target_is_not_among_the_changes_since_my_review(product):
    check = "test ! -e theirs || test -e mended"
    change = Change(product, {"both": numbered(30)}, {"both": numbered(30, _25="ours")}, test=check)
    change.comment("both", 25, side="old")
    change.comment("both", 25)
    change.run.approve()
    change.repository.commit({"theirs": "x\n", "both": "theirs\n" + numbered(30)})
    change.plan({"mended": "yes\n"})
    change.run.do("promote")
    blocked = change.run.request("escalation")
    blocked.answer(blocked["options"][0]["id"])
    change.run.request("review")
    assert list(change.files(since_review=True)) == ["mended"]
    assert list(change.files()) == ["both", "mended"]
    assert change.places() == [("both", 26, False)] * 2
    html = product.http.get(change.url, params={"since_review": True}).text
    assert "without what came from main" in html and "Outdated" not in html


def test_a_conflict_with_the_target_shows_against_its_markers(tmp_path):
    repository = Repository(tmp_path, {"a": "base\n"})
    base = repository.git("rev-parse", "HEAD")
    ours = repository.commit({"a": "ours\n"})
    repository.git("reset", "--hard", base)
    target = repository.commit({"a": "theirs\n", "more": "theirs\n"})
    resolved = repository.commit({"a": "both\n"})
    reviewed = Reviewed(base=base, tree=repository.git("rev-parse", f"{ours}^{{tree}}"))
    query = Diff(project="", run="", base=target, tree=resolved, since=reviewed)
    [file] = page(repository.path / ".git", query).files
    assert "-theirs\n-=======\n-ours\n" in file.patch and file.patch.endswith("+both\n")
