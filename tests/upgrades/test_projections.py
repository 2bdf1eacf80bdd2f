"""Read models are rebuilt when, and only when, the code would make other ones."""

import ast
import json
from io import StringIO
from pathlib import Path
from tokenize import COMMENT, NL, generate_tokens

import projections
from projections import board, projector
from projections.folding import without_prose
from tests.upgrades.history import History
from tests.upgrades.projected import FILE, PROJECTED, record_of, unversioned

RECORDS = json.loads(FILE.read_text())
ROOT = Path(projections.__file__).parents[1]


def test_a_projection_whose_rows_change_has_a_new_version():
    assert unversioned(PROJECTED, RECORDS) == [], "Raise its VERSION, and run `make projections`."
    versions = {name: each.VERSION for name, each in PROJECTED.items()}
    assert {name: each["version"] for name, each in RECORDS.items()} == versions, (
        "Run `make projections`."
    )


def test_changed_rows_are_noticed_until_the_version_is_raised(monkeypatch):
    only = {board.__name__: board}
    records = {board.__name__: record_of(board)}
    assert unversioned(only, records) == []
    monkeypatch.setitem(board.LANES, "crashed", "queued")
    assert unversioned(only, records) == [board.__name__]
    monkeypatch.setattr(board, "VERSION", board.VERSION + 1)
    assert unversioned(only, records) == []


def test_a_longer_history_needs_no_new_version():
    earlier = record_of(board, events=200)
    assert earlier["rows"] != record_of(board)["rows"]
    assert unversioned({board.__name__: board}, {board.__name__: earlier}) == []


def test_a_new_version_or_a_new_fold_gives_the_read_models_a_new_shape(monkeypatch):
    shapes = {projector.shape()}
    monkeypatch.setattr(board, "VERSION", board.VERSION + 1)
    shapes.add(projector.shape())
    monkeypatch.setattr(projector, "folding_version", lambda: "another")
    assert len(shapes | {projector.shape()}) == 3


def test_comments_and_docstrings_are_no_part_of_the_folding_version():
    bare = 'def f(x):\n    return x + "  # a"\n'
    told = '"""A "b"."""\n\n# It\'s c.\ndef f(x):\n    """D.\n\n    E."""\n'
    told += '    return x + "  # a"  # F.\n'
    assert without_prose(told) == without_prose(bare) == bare
    assert without_prose(bare.replace("# a", "# b")) != bare


def test_the_folding_version_covers_all_the_code_and_none_of_the_prose():
    for file in [*(ROOT / "domain").rglob("*.py"), ROOT / "schemas/envelope.py"]:
        source = file.read_text()
        lines = source.splitlines(keepends=True)
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Expr) and isinstance(getattr(node.value, "value", 0), str):
                lines[node.lineno - 1 : node.end_lineno] = [""] * (
                    node.end_lineno - node.lineno + 1
                )
        assert _code(without_prose(source)) == _code("".join(lines), skipped=COMMENT), file


def _code(source, skipped=None):
    tokens = generate_tokens(StringIO(source).readline)
    return [each.string for each in tokens if each.type not in (NL, skipped)]


def test_the_rows_do_not_depend_on_where_batches_end(database):
    history = History.read()

    def load(tx):
        tx.appended += history.events

    def rows(at_once):
        database.project(at_once)
        tables = database.sql("SELECT tablename FROM pg_tables WHERE schemaname = 'views'")
        return {t: sorted(database.sql(f"SELECT t::text FROM views.{t} t")) for (t,) in tables}

    database.execute(load)
    assert rows(at_once=1) == rows(at_once=500)
