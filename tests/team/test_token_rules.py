"""Tokens: their limits, and what ends with one."""

from datetime import timedelta

from commands import account, people, signin
from commands.access import caller
from domain.account import ACCOUNT
from schemas.api.people import PersonChanges
from tests.rig.stage import refused


def issue(stage, actor, type="token", **terms):
    """Returns the actor who calls with the new credential."""
    terms = {"label": "bot"} | terms
    id = stage.do(account.issue, actor.id, type, "secret", actor=actor, **terms)
    return actor.but(via=f"{type}/{id}")


def held(stage, actor):
    return list(stage.get(ACCOUNT, actor.id).credentials)


def test_revoking_a_token_ends_those_that_were_made_with_it(stage):
    ann = stage.person("ann")
    first, other = issue(stage, ann), issue(stage, ann)
    issue(stage, issue(stage, first))
    stage.do(account.revoke_token, ann.id, first.credential)
    assert held(stage, ann) == [other.credential]
    with refused("credential_ended"):
        stage.do(account.revoke_token, ann.id, first.credential)


def test_a_token_that_expires_makes_nothing_that_outlasts_it(stage):
    brief = issue(stage, ann := stage.person("ann"), lifetime=timedelta(hours=1))
    made = issue(stage, brief)
    assert stage.do(caller, actor=made).name == "ann"
    with refused("token_expires"):
        stage.do(signin.change_password, None, "hash", actor=brief)

    stage.wait(hours=1)
    with refused("unauthenticated"):
        stage.do(caller, actor=made)
    assert [issue(stage, ann).credential] == held(stage, ann)


def test_at_the_limit_a_token_is_refused_and_the_oldest_session_makes_room(stage, monkeypatch):
    monkeypatch.setattr(account, "CREDENTIALS_MAX", 2)
    ann = stage.person("ann")
    tokens = [issue(stage, ann).credential for _ in range(2)]
    with refused("too_many"):
        issue(stage, ann)
    sessions = [issue(stage, ann, "session").credential for _ in range(3)]
    assert held(stage, ann) == tokens + sessions[1:]


def test_only_the_owner_replaces_the_home_token_and_that_ends_what_it_made(stage):
    home, own = issue(stage, stage.owner, label=""), issue(stage, stage.owner)
    made = issue(stage, home)
    with refused("owner_stays"):
        stage.do(account.sign_out, actor=home)
    with refused("owner_needed"):
        stage.do(account.replace_home_token, "new", actor=stage.person("ann", "admin"))

    stage.do(account.replace_home_token, "new", actor=home)
    left = held(stage, stage.owner)
    assert [each.credential in left for each in (home, made, own)] == [False, False, True]


def test_a_link_signs_in_once(stage):
    link = issue(stage, stage.person("ann"), "link", label="")
    new = signin.NewCredential(secret="secret", proof="proof")
    stage.do(signin.with_link, new, actor=link)
    with refused("link_used"):
        stage.do(signin.with_link, new, actor=link)


def test_a_disabled_person_keeps_no_token_and_gets_none(stage):
    issue(stage, ann := stage.person("ann"))
    stage.do(people.change_person, "ann", PersonChanges(disabled=True))
    assert held(stage, ann) == []
    with refused("account_disabled"):
        issue(stage, ann)
    with refused("owner_stays"):
        stage.do(people.change_person, "owner", PersonChanges(disabled=True))
