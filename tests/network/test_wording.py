"""How hosts, and mistakes in a list of them, are put to a person."""

import pytest

from domain.network import Traffic
from domain.refusals import Invalid
from schemas.network import by_host
from schemas.setup_file import read_setup


def test_each_host_has_one_row_and_those_that_were_sent_the_most_come_first():
    def row(host, decision, sent=0):
        return Traffic(host=host, decision=decision, connections=1, bytes_sent=sent)

    own = [
        row("a", "unanswered"),
        row("a", "denied"),
        row("b", "unanswered"),
        row("c", "listed", 5),
    ]
    found = by_host([*own, row("b", "allowed", 4)], [row("b", "allowed", 3)])
    assert [(each.total.host, each.total.decision, each.amounts, each.whose) for each in found] == [
        (
            "b",
            "allowed",
            "2 connections, 7 bytes sent; 1 attempt refused",
            "by this Run and a child",
        ),
        ("c", "listed", "1 connection, 5 bytes sent", ""),
        ("a", "denied", "2 attempts, nothing sent", ""),
    ]


@pytest.mark.parametrize(
    ("entry", "advice"),
    [
        ("open", "Write `network: open`"),
        ("*.example.test", "put it in quotes"),
        ("localhost: 5432", "drop the space after the colon: localhost:5432"),
        ("'*.test'", "two labels"),
        ("bücher.test", "xn--"),
    ],
)
def test_a_mistaken_entry_is_told_what_to_write(entry, advice):
    with pytest.raises(Invalid, match=advice):
        read_setup(f"network:\n  - {entry}\n".encode())
