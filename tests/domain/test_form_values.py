import io
import json

import pytest

from domain import numbers
from domain.form import Field, fault_of_default, fit
from domain.refusals import Invalid
from signoff.cli.inbox.forms import prompt_for
from signoff.client import Reply

NOTE = Field(name="note", default="ship it")
COUNT = Field(name="count", type="number", default=2)
STAGE = Field(name="stage", type="enum", options=("live", "trial"), default="live")


def test_only_a_field_that_is_left_out_takes_its_default():
    fields = [NOTE, COUNT]
    assert fit(fields, {}, closed=True) == ({"note": "ship it", "count": 2}, {})
    assert fit(fields, {"note": "", "count": None}, closed=True) == ({"note": ""}, {})


@pytest.mark.parametrize("blank", ["", " ", None])
def test_an_emptied_required_field_is_refused_although_it_has_a_default(blank):
    _, errors = fit([NOTE.but(required=True)], {"note": blank}, closed=True)
    assert errors == {"note": "This is required."}


def test_a_null_takes_the_default_in_a_result_and_in_a_choice():
    assert fit([COUNT], {"count": None}, closed=False) == ({"count": 2}, {})
    assert fit([STAGE], {"stage": None}, closed=True) == ({"stage": "live"}, {})


def test_a_default_that_an_event_cannot_hold_is_a_fault():
    assert fault_of_default(COUNT.but(default=2**64 - 1)) is None
    assert "64 bits" in fault_of_default(Field(name="ids", type="json", default={"a": [2**64]}))


@pytest.mark.parametrize(
    ("text", "number"),
    [("0.1", 0.1), ("1.50", 1.5), ("1e23", 1e23), ("9007199254740993.0", 9007199254740993)],
)
def test_a_number_is_kept_as_it_was_written(text, number):
    assert numbers.exact(numbers.parse(text)) == number


@pytest.mark.parametrize("text", ["9007199254740992.5", "1e-999", "1e999", "NaN", "-Infinity"])
def test_a_number_that_would_change_is_refused_by_its_path(text):
    with pytest.raises(Invalid, match=r"^rows\.0\.n: "):
        numbers.exact(numbers.parse(f'{{"rows": [{{"n": {text}}}]}}'))


def test_a_prompt_sends_the_default_that_it_showed_or_empties_the_field(monkeypatch, capsys):
    owner = Field(name="owner", type="object", fields=(NOTE,), default={"note": "mine"})
    fields = [NOTE, COUNT, STAGE, owner, owner.but(name="deputy")]
    monkeypatch.setattr("sys.stdin", io.StringIO("-\n-\n\ny\n\nn\n"))
    sent = [json.loads(field.model_dump_json(), object_hook=Reply) for field in fields]
    assert prompt_for(sent) == {
        "note": "",
        "count": None,
        "stage": "live",
        "owner": {"note": "mine"},
        "deputy": None,
    }
    assert '(- for none) ["mine"]' in capsys.readouterr().out
