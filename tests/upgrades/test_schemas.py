from typing import Annotated, Literal

import pytest
from pydantic import Field, JsonValue, create_model

from domain.values import Event, Value
from schemas import formats
from schemas.compatibility import breaks
from tests.upgrades.generating import objections, regenerate, schema_of, wanted


def test_the_schemas_are_compatible_and_up_to_date():
    kept, texts = formats.shipped(), wanted()
    assert list(objections(kept, texts)) == []
    assert [name for name in texts if kept.get(name) != texts[name]] == [], "Run `make schemas`."


def model(name="Model", /, **fields):
    return create_model(name, __base__=Value, **fields)


def limited(type, **limits):
    return Annotated[type, Field(**limits)]


def tagged(*models):
    return Annotated[models[0] | models[1], Field(discriminator="type")]


def variant(tag, **fields):
    return model(tag, type=(Literal[tag], tag), **fields)


class Tree(Value):
    leaf: int
    branches: tuple["Tree", ...]


class WiderTree(Value):
    leaf: int | str
    branches: tuple["WiderTree", ...]


ONE, TWO = model(n=(int, 0)), model(n=(int, 0), m=(int, 0))
WIDENINGS = [
    (int, float, "data.a no longer takes number"),
    (str, str | None, "data.a no longer takes null"),
    (str, JsonValue, "data.a no longer takes every value"),
    (Literal["x"], Literal["x", "y"], "data.a no longer takes 'y'"),
    (Literal["x", "y"], str, "data.a no longer takes string"),
    (Literal["x", "y"], Literal["x", "z"] | Literal["y"], "data.a no longer takes 'z'"),
    (limited(str, max_length=5), limited(str, max_length=9), "data.a has a narrower maxLength"),
    (limited(int, ge=1), limited(int, ge=0), "data.a has a narrower minimum"),
    (limited(int, gt=0), int, "data.a has a narrower exclusiveMinimum"),
    (limited(str, pattern="^x"), str, "data.a has a narrower pattern"),
    (tuple[int, ...], tuple[int | None, ...], "data.a[] no longer takes null"),
    (tuple[int, str], tuple[int, str | None], "data.a[1] no longer takes null"),
    (dict[str, int], dict[str, float], "data.a[] no longer takes number"),
    (dict[Literal["x", "y"], int], dict[str, int], "data.a[] no longer takes every value"),
    (ONE | None, TWO | None, "data.a.m was removed or renamed"),
    ((ONE, ONE()), (TWO, TWO()), "data.a.m was removed or renamed"),
    (int, (int, 0), "data.a is newly required"),
    (Tree, WiderTree, "data.a.leaf no longer takes string"),
    (
        tagged(variant("x"), variant("y", n=int)),
        tagged(variant("x"), variant("y", n=float)),
        "data.a.n no longer takes number",
    ),
    (variant("x"), tagged(variant("x"), variant("y")), "data.a.type no longer takes 'y'"),
]


@pytest.mark.parametrize(("narrow", "wide", "fault"), WIDENINGS)
def test_a_field_may_widen_and_may_not_narrow(narrow, wide, fault):
    narrow, wide = (schema_of(model("Outer", a=each)) for each in (narrow, wide))
    assert breaks(narrow, wide) == []
    assert fault in breaks(wide, narrow)


@pytest.mark.parametrize(
    ("old", "new", "faults"),
    [
        ({"a": int}, {"a": int, "b": (int, 0)}, []),
        ({"a": model("Old", n=int)}, {"a": model("New", n=int)}, []),
        ({"title": int}, {}, ["data.title was removed or renamed"]),
        ({"a": (int, 0)}, {"b": (int, 0)}, ["data.a was removed or renamed"]),
        ({}, {"a": int}, ["data.a is newly required"]),
        ({"a": (int, 0)}, {"a": (int, 1)}, ["data.a has another default"]),
        ({"a": (ONE, ONE())}, {"a": (ONE, ONE(n=1))}, ["data.a has another default"]),
        (
            {"a": (int, Field(default_factory=int))},
            {"a": (int, Field(default_factory=lambda: 1))},
            ["data.a has another default"],
        ),
    ],
)
def test_fields_come_only_with_a_default_and_then_stay(old, new, faults):
    assert breaks(schema_of(model("Outer", **old)), schema_of(model("Outer", **new))) == faults


class Said(Event):
    """Something was said."""

    kind = "thing.said"
    text: str


class Renamed(Event):
    kind = "thing.said"
    words: str


class Raised(Renamed):
    version = 2


class Upcast(Raised):
    upcasters = {1: lambda data: {"words": data["text"]}}


@pytest.fixture
def release(tmp_path):
    """Regenerates in a folder that `Said` and one blob have made from nothing."""

    def make(*events, blob=ONE):
        return regenerate(tmp_path / "events", {e.kind: e for e in events}, {"blob": blob})

    assert make(Said) == []
    make.files = lambda: formats.shipped(tmp_path / "events")
    return make


def test_rewording_changes_no_file(release):
    class Reworded(Event):
        """Other words."""

        kind = "thing.said"
        text: str = Field(description="More words.")

    before = release.files()
    assert (release(Reworded), release.files()) == ([], before)


@pytest.mark.parametrize(
    ("events", "blob", "objection"),
    [
        ([], ONE, "thing.said.v1 was removed"),
        ([Renamed], TWO, "thing.said.v1: data.text was removed or renamed"),
        ([Raised], ONE, "thing.said.v1 has no upcaster"),
        ([Said], model(n=str), "unversioned/blob: data.n no longer takes integer"),
    ],
)
def test_an_incompatible_change_is_refused_and_nothing_is_written(release, events, blob, objection):
    before = release.files()
    assert objection in "\n".join(release(*events, blob=blob))
    assert release.files() == before


def test_a_raised_version_with_an_upcaster_gets_a_file_beside_the_old_one_for_good(release):
    before = release.files()
    assert release(Upcast) == []
    assert release.files() == before | {"thing.said.v2": release.files()["thing.said.v2"]}
    assert "thing.said.v2 was removed" in release(Said)[0]


def test_an_earlier_version_must_keep_its_file(tmp_path):
    assert "thing.said.v1 has no schema" in regenerate(tmp_path, {Upcast.kind: Upcast}, {})[0]
