"""The parts of signing in that need no server."""

import asyncio
from contextlib import suppress

import pytest
from argon2 import PasswordHasher, extract_parameters

from domain.account import Throttled, WrongPassword
from domain.refusals import Invalid
from signoff.cli.team.people import login
from signoff.home import Home
from signoff.settings import Settings
from web.auth.passwords import WAITING_MAX, Passwords
from web.auth.throttle import WINDOW_SECONDS, Throttle, for_stranger

PUBLIC = "SIGNOFF_PUBLIC_URL=https://example.test "


def guess(throttle, name, address):
    with suppress(WrongPassword), throttle.attempt(for_stranger(name, address)):
        raise WrongPassword


def load(folder, lines):
    (folder / "settings.env").write_text("\n".join(lines.split()))
    return Settings.load(Home(folder))


def test_refused_attempts_do_not_prolong_a_lock_and_right_ones_do_not_count():
    now = [0.0]
    throttle = Throttle(lambda: now[0])
    for _ in range(5):
        with throttle.attempt(for_stranger("a", "192.0.2.1")):
            now[0] += 0.001
        guess(throttle, "a", "192.0.2.1")
    now[0] = WINDOW_SECONDS - 10
    for _ in range(10):
        with pytest.raises(Throttled) as refused:
            guess(throttle, "a", "192.0.2.1")
    assert refused.value.facts == {"retry_after": 11}
    now[0] += 11
    guess(throttle, "a", "192.0.2.1")


def test_an_address_is_limited_across_names_and_an_ipv6_network_is_one_address():
    throttle = Throttle()
    for n in range(30):
        guess(throttle, f"name{n}", f"2001:db8::{n}")
    with pytest.raises(Throttled):
        guess(throttle, "another", "2001:db8::ffff")
    guess(throttle, "another", "2001:db8:0:1::1")


def test_a_name_with_no_password_costs_a_hash_of_the_same_strength(monkeypatch):
    verified, verify, passwords = [], PasswordHasher.verify, Passwords()
    monkeypatch.setattr(
        PasswordHasher, "verify", lambda *given: verified.append(given[1]) or verify(*given)
    )
    assert not asyncio.run(passwords.matches(None, "a guess"))
    real = asyncio.run(passwords.hash("a password"))
    assert [extract_parameters(each) for each in verified] == [extract_parameters(real)]


def test_a_flood_of_hashing_is_refused_rather_than_queued():
    async def flood():
        passwords = Passwords()
        waiting = [asyncio.create_task(passwords.hash("x")) for _ in range(WAITING_MAX)]
        await asyncio.sleep(0)
        with pytest.raises(Throttled):
            await passwords.hash("x")
        for each in waiting:
            each.cancel()

    asyncio.run(flood())


@pytest.mark.parametrize(
    ("lines", "named"),
    [
        ("SIGNOFF_PUBLIC_URL=http://example.test", "PUBLIC_URL: use https"),
        ("SIGNOFF_PUBLIC_URL=example.test", "PUBLIC_URL"),
        ("SIGNOFF_PUBLIC_URL=https://example.test/signoff", "no path"),
        ("SIGNOFF_PUBLIC_URL=https://a:b@example.test", "no user"),
        ("SIGNOFF_LISTEN=0.0.0.0", "only for a TLS proxy"),
        (PUBLIC + "SIGNOFF_LISTEN=0.0.0.0", "SIGNOFF_TRUSTED_PROXIES"),
        (PUBLIC + "SIGNOFF_TRUSTED_PROXIES=0.0.0.0/0", "not private"),
        (PUBLIC + "SIGNOFF_TRUSTED_PROXIES=*", "TRUSTED_PROXIES"),
        ("SIGNOFF_OIDC_ISSUER=http://example.test SIGNOFF_OIDC_CLIENT_ID=a", "ISSUER: use https"),
        ("SIGNOFF_OIDC_CLIENT_SECRET=canary", "SIGNOFF_OIDC_CLIENT_ID"),
    ],
)
def test_unsafe_or_partial_settings_are_refused(tmp_path, lines, named):
    with pytest.raises(Invalid, match=named) as refused:
        load(tmp_path, lines)
    assert "canary" not in refused.value.advice


def test_a_public_url_is_read_as_a_browser_writes_it(tmp_path):
    settings = load(tmp_path, "SIGNOFF_PUBLIC_URL=https://Example.test:443/")
    assert settings.public_url == "https://example.test"
    assert list(map(str, settings.proxies)) == ["127.0.0.1/32"]


def test_the_cli_sends_no_password_in_the_clear(monkeypatch):
    monkeypatch.setenv("SIGNOFF_URL", "http://example.test")
    with pytest.raises(Invalid, match="Use https"):
        login("owner")
