"""Folded state stays in small parts, and each event of a Run has a part that folds it."""

from dataclasses import fields, is_dataclass
from inspect import ismodule
from typing import get_args, get_origin, get_type_hints

from domain.run import events, evolve
from domain.run.jobs.state import Job
from domain.streams import STREAMS

FIELDS_MAX = 21


def dataclasses_in(annotation):
    """Yields each dataclass that a value of this type can hold, however deeply."""
    for argument in get_args(annotation):
        yield from dataclasses_in(argument)
    if is_dataclass(annotation) and not get_origin(annotation):
        yield annotation
        for inner in get_type_hints(annotation).values():
            yield from dataclasses_in(inner)


def test_folded_state_is_frozen_and_no_class_of_it_has_many_fields():
    roots = {stream.state for stream in STREAMS.values()}
    found = {each for root in roots for each in dataclasses_in(root)}
    assert {*roots, Job} <= found
    assert [each for each in found if not each.__dataclass_params__.frozen] == []
    assert [each for each in found if len(fields(each)) > FIELDS_MAX] == []


def test_every_event_of_a_run_is_folded_by_a_part():
    """An event that is missing from every part's annotation would silently change nothing."""
    parts = [each for each in vars(evolve).values() if ismodule(each) and hasattr(each, "evolve")]
    folded = {kind for part in parts for kind in get_args(get_type_hints(part.evolve)["event"])}
    assert folded == set(get_args(events.RunEvent))
