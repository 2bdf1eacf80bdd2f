import io

import pytest
from pydantic import ValidationError

from domain.refusals import Invalid
from schemas.api.runner import NewRunner
from signoff.cli.output import read_secret
from signoff.home import Home
from signoff.settings import Settings


@pytest.mark.parametrize(
    ("given", "cause"), [(b"a" * 2**20, "over 64 KiB"), (b"\xff\xfe", "UTF-8")], ids=range(2)
)
def test_standard_input_that_is_no_secret_is_refused(monkeypatch, given, cause):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(stdin := io.BytesIO(given)))
    with pytest.raises(Invalid, match=cause):
        read_secret("KEY")
    assert stdin.tell() < 100_000


def test_a_huge_key_file_is_refused(product, tmp_path):
    with (huge := tmp_path / "huge").open("wb") as file:
        file.truncate(2**40)
    assert "64 hex digits" in product.refused("audit", "verify", huge, "--key", huge)


@pytest.mark.parametrize(
    "line", ["SIGNOFF_RUN_DISK_MB=2GB", "SIGNOFF_RUN_PROCESSES=0", "A B", "A=1"]
)
def test_a_malformed_setting_is_refused_at_its_line(tmp_path, line):
    (tmp_path / "settings.env").write_text(f"# Limits\nSIGNOFF_RUN_MEMORY_MB=500\n\n{line}\n")
    with pytest.raises(Invalid, match=r"settings\.env, line 4: "):
        Settings.load(Home(tmp_path))


def test_a_malformed_variable_is_named_and_the_line_that_it_outranks_is_not(tmp_path, monkeypatch):
    (tmp_path / "settings.env").write_text("SIGNOFF_RUN_MEMORY_MB=500")
    assert Settings.load(Home(tmp_path)).limits == {"memory_mb": 500}
    monkeypatch.setenv("SIGNOFF_RUN_MEMORY_MB", "-1")
    with pytest.raises(Invalid) as refused:
        Settings.load(Home(tmp_path))
    assert refused.value.advice.startswith("SIGNOFF_RUN_MEMORY_MB: ")


def test_every_number_in_the_settings_has_an_upper_bound(tmp_path):
    numbers = [n for n, f in Settings.model_fields.items() if f.annotation in (int, float)]
    numbers += [n for n, f in Settings.model_fields.items() if f.annotation == int | None]
    for name in (f"SIGNOFF_{each.upper()}" for each in numbers):
        (tmp_path / "settings.env").write_text(f"{name}=10000000")
        with pytest.raises(Invalid, match=f"{name}: .* less than"):
            Settings.load(Home(tmp_path))


@pytest.mark.parametrize(
    ("config", "secrets", "cause"),
    [
        ({"command": "a" * 1_000_000}, {}, "8 KiB"),
        ({"env": {"A": "a" * 9000}}, {}, "8 KiB"),
        ({}, {"a b=": "0123456789"}, "pattern"),
        ({"env": {"MY_API_KEY": "sk-0123456789"}}, {}, "--secret MY_API_KEY"),
    ],
    ids=range(4),
)
def test_an_unreasonable_runner_is_refused(config, secrets, cause):
    with pytest.raises(ValidationError, match=cause):
        NewRunner(config={"name": "a", "command": "a"} | config, secrets=secrets)


def test_a_runners_ordinary_settings_are_not_taken_for_secrets():
    env = {"MAX_TOKENS": "128000", "AUTH_MODE": "browser", "KEY_FILE": "{shared}/key.json"}
    assert NewRunner(config={"preset": "codex", "env": env}).config.whole().env == env
