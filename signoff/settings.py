"""Settings: `SIGNOFF_*` variables, or the same lines in the home's `settings.env`."""

import os
from difflib import get_close_matches
from typing import TYPE_CHECKING, Any

from dotenv import dotenv_values, set_key
from pydantic import Field, ValidationError
from pydantic_settings import SettingsConfigDict

from domain.refusals import Invalid
from runtime.embedded import nats, postgres
from signoff.home import Addresses, Home
from signoff.site import Site

if TYPE_CHECKING:
    from runtime.nats_keys import Authority

EMBEDDED = "embedded"


class Settings(Site):
    model_config = SettingsConfigDict(
        env_prefix="SIGNOFF_",
        env_file_encoding="utf-8-sig",
        env_ignore_empty=True,
        extra="ignore",
        allow_inf_nan=False,
    )

    port: int | None = Field(None, ge=1, le=65535)
    database_url: str | None = Field(None, pattern=r"^(postgres(ql)?://|embedded$)")
    nats_url: str | None = Field(None, pattern=r"^((nats|tls)://|embedded$)")
    max_concurrent_runs: int = Field(6, ge=1, le=10_000)
    max_concurrent_agents: int = Field(2, ge=1, le=10_000)
    permission_max_hours: float = Field(24, gt=0, le=100_000)
    idle_park_minutes: float = Field(30, ge=0, le=1_000_000)
    journal_budget_mb: float = Field(256, ge=0.05, le=1_000_000)
    cache_mb: float = Field(20_000, ge=0, le=5_000_000)
    pressure_notice_seconds: float = Field(30, ge=0, le=1_000_000)
    agent_start_seconds: float = Field(30, gt=0, le=1_000_000)
    silence_minutes: float = Field(15, gt=0, le=1_000_000)
    max_operator_restarts: int = Field(10, ge=0, le=10_000)
    remote_poll_seconds: float = Field(30, ge=0.1, le=1_000_000)
    worktree_retention_days: float = Field(7, gt=0, le=100_000)
    tool_wait_seconds: float = Field(45, gt=0, le=1_000_000)
    network_hold_seconds: float = Field(30, gt=0, le=1_000_000)
    librarian_turns: int = Field(3, ge=1, le=100)
    librarian_turn_seconds: float = Field(300, gt=0, le=840)
    elevation: str = Field("", pattern=r"^[^'\"\\]*$")
    flow_env: str = "LANG,TZ"

    @property
    def flow_variables(self) -> list[str]:
        return self.flow_env.replace(",", " ").split()

    @classmethod
    def load(cls, home: Home) -> "Settings":
        known = {f"SIGNOFF_{name.upper()}" for name in cls.model_fields}
        for name in dotenv_values(home.path / "settings.env", encoding="utf-8-sig"):
            if name.upper() not in known:
                near = "".join(f" Is it {n}?" for n in get_close_matches(name.upper(), known, 1))
                raise Invalid("setting_invalid", f"settings.env takes no {name}.{near}")
        try:
            return cls(_env_file=home.path / "settings.env")
        except ValidationError as error:
            faults = "; ".join(
                f"SIGNOFF_{str(e['loc'][0]).upper()}: {e['msg']}" if e["loc"] else e["msg"]
                for e in error.errors()
            )
            raise Invalid("setting_invalid", faults.replace("Value error, ", "")) from None


def remember_site(home: Home) -> list[str]:
    """Copies its variables to the file, or an `up` from another shell would shut the team out."""
    file = home.path / "settings.env"
    written = dotenv_values(file, encoding="utf-8-sig")
    names = (f"SIGNOFF_{name.upper()}" for name in Site.model_fields)
    new = [name for name in names if os.environ.get(name, "") not in ("", written.get(name))]
    for name in new:
        file.touch()
        file.chmod(0o600)
        set_key(file, name, os.environ[name])
    return new


def database_url(addresses: Addresses) -> str:
    return addresses.outside_database or postgres.url(
        addresses.postgres_port, addresses.postgres_password
    )


def nats_url(addresses: Addresses) -> str:
    """An outside one may be a list, with commas."""
    return addresses.outside_nats or nats.url(addresses.nats_port, addresses.nats_password)


def nats_authority(home: Home, addresses: Addresses) -> "Authority | None":
    """There is one once `signoff nats-config` has run, unless the address holds a password."""
    if "@" in nats_url(addresses) or not (secret := home.read_key("nats")):
        return None
    from runtime.nats_keys import Authority

    return Authority(secret)


def nats_options(home: Home, addresses: Addresses) -> dict[str, Any]:
    authority, urls = nats_authority(home, addresses), nats_url(addresses).replace(",", " ").split()
    return {"servers": urls} | (authority.for_servers() if authority else {})
