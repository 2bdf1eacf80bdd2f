"""Where a preset's key is sent, and what its agent gets instead."""

import json
import tomllib

import pytest

from domain.refusals import Invalid
from domain.runner import RunnerConfig
from runtime.host.keys.calls import address_of
from schemas.host.orders import Agent
from signoff.presets import PRESETS

KEY, OURS = "dummy-real-key-0123456789", "https://models.example.com/v1"
OPENCODE_FILE, CODEX_FILE = ".config/opencode/opencode.jsonc", ".codex/config.toml"


@pytest.fixture
def ready(tmp_path):
    def make(name, secrets, files=(), **choices):
        for file, text in dict(files).items():
            (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / file).write_text(text)
        preset, config = PRESETS[name], RunnerConfig(name="a", command=(name,), **choices)
        agent = preset.applied_to(Agent(config=config, secrets=secrets))
        preset.write_home(agent, tmp_path)
        return preset.connect(agent, tmp_path)

    return make


def addresses(agent):
    """Also checks that the key is only where the gateway looks for it."""
    assert KEY not in agent.model_dump_json() and KEY not in repr(agent)
    assert set(agent.real_keys.values()) == {KEY}
    return {each.name: set(each.routes.values()) for each in agent.providers}


@pytest.mark.parametrize("name", PRESETS)
def test_with_a_key_an_agent_gets_a_new_placeholder_and_no_host(ready, name):
    variable = PRESETS[name].key_variable
    first, second = (ready(name, {variable: f"{KEY}\n", "OTHER": "enters"}) for _ in range(2))
    assert addresses(first) and not first.config.hosts and first.secrets["OTHER"] == "enters"
    assert first.secrets[variable] != second.secrets[variable]


@pytest.mark.parametrize(
    ("name", "host"),
    [
        ("claude", "platform.claude.com"),
        ("codex", "auth.openai.com"),
        ("gemini", "oauth2.googleapis.com"),
        ("opencode", "opencode.ai"),
    ],
)
def test_with_a_sign_in_an_agent_gets_its_hosts_and_no_gateway(ready, name, host):
    agent = ready(name, {}, hosts=("own.example.com",))
    assert {host, "own.example.com"} <= set(agent.config.hosts) and not agent.providers


@pytest.mark.parametrize(
    ("name", "variables", "files"),
    [
        ("claude", {"ANTHROPIC_BASE_URL": OURS}, {}),
        (
            "claude",
            {},
            {".claude/settings.json": json.dumps({"env": {"ANTHROPIC_BASE_URL": OURS}})},
        ),
        ("codex", {}, {CODEX_FILE: f'openai_base_url = "{OURS}"'}),
        ("codex", {"CODEX_CONFIG": json.dumps({"openai_base_url": OURS})}, {}),
        ("gemini", {"GOOGLE_GEMINI_BASE_URL": OURS}, {}),
        ("gemini", {}, {".gemini/.env": f"GOOGLE_GEMINI_BASE_URL={OURS}"}),
    ],
)
def test_the_operators_address_gets_the_key_and_is_hidden_from_the_agent(
    ready, name, variables, files
):
    agent = ready(name, {PRESETS[name].key_variable: KEY} | variables, files)
    assert list(addresses(agent).values()) == [{OURS}] and OURS not in agent.model_dump_json()


def test_a_file_that_a_run_can_write_cannot_send_the_key_elsewhere(ready, tmp_path):
    files = {CODEX_FILE: f'openai_base_url = "{OURS}"'}
    agent = ready("codex", {"OPENAI_API_KEY": KEY}, files, writable=(str(tmp_path / ".codex"),))
    assert addresses(agent) == {"openai": {"https://api.openai.com/v1"}}


def test_codexs_own_providers_are_found_under_dotted_keys_too(ready):
    own = {"model_provider": "ours", "model_providers.ours.base_url": OURS}
    files = {CODEX_FILE: '[model_providers.ours]\nenv_key = "OUR_KEY"'}
    agent = ready("codex", {"OUR_KEY": KEY}, files, env={"CODEX_CONFIG": json.dumps(own)})
    assert addresses(agent) == {"ours": {OURS}} and OURS not in agent.model_dump_json()


def test_opencodes_own_service_has_an_address_for_each_api(ready):
    zen = ready("opencode", {"OPENCODE_API_KEY": KEY}).providers[0]
    routes = ("POST /messages", "POST /responses", "POST /models/m:streamGenerateContent")
    makers = [address_of(zen, route).split("/")[-2] for route in routes]
    assert makers == ["anthropic", "openai", "google"]


def test_opencodes_providers_are_found_wherever_their_key_is_given(ready):
    text = """{"provider": {  // A comment, and a last comma.
        "ours": {"options": {"baseURL": "{env:OUR_URL}", "apiKey": "{env:OUR_KEY}"}},
        "local": {"options": {"baseURL": "http://localhost:11434/v1", "timeout": {env:WAIT}}},
    }}"""
    inline = {"provider": {"inline": {"options": {"baseURL": OURS, "apiKey": KEY}}}}
    secrets = {"OUR_KEY": KEY, "GROQ_API_KEY": KEY, "OPENCODE_CONFIG_CONTENT": json.dumps(inline)}
    agent = ready("opencode", secrets, {OPENCODE_FILE: text}, env={"OUR_URL": OURS}, model="ours/m")
    groq = "https://api.groq.com/openai/v1"
    assert addresses(agent) == {"groq": {groq}, "ours": {OURS}, "inline": {OURS}}
    assert agent.config.hosts == ("localhost:11434",)


@pytest.mark.parametrize("address", ["models.example.com", "ftp://example.com", "https://a b/"])
def test_an_invalid_address_stops_the_agent(ready, address):
    with pytest.raises(Invalid, match="invalid address for anthropic"):
        ready("claude", {"ANTHROPIC_API_KEY": KEY, "ANTHROPIC_BASE_URL": address})


def test_a_settings_file_that_cannot_be_read_stops_the_agent(ready):
    with pytest.raises(Invalid, match=r"Mend .*config\.toml"):
        ready("codex", {"OPENAI_API_KEY": KEY}, {CODEX_FILE: "openai_base_url = "})


@pytest.mark.parametrize(
    "own",
    [
        "[features]\napps = true",
        "features.apps = true\n[analytics]",
        "[features] # Mine\napps = true\n",
    ],
)
def test_codexs_calls_home_are_turned_off_unless_the_operator_chose(ready, tmp_path, own):
    ready("codex", {}, {CODEX_FILE: own})
    first = (tmp_path / CODEX_FILE).read_text()
    ready("codex", {})
    assert (tmp_path / CODEX_FILE).read_text() == first
    settings = tomllib.loads(first)
    assert settings["features"] == {"apps": True, "plugins": False}
    assert settings["analytics"] == {"enabled": False}


def test_opencode_may_download_its_plugin_library_only_for_a_plugin_of_the_runners(ready, tmp_path):
    npmrc = tmp_path / ".config/opencode/.npmrc"
    ready("opencode", {})
    assert "offline=true" in npmrc.read_text()
    ready("opencode", {}, {".config/opencode/tools/mine.js": ""})
    assert npmrc.read_text() == ""
