import io
import json
from base64 import b64decode, b64encode
from collections import deque

import pytest
from cloudevents.core.formats.json import JSONFormat
from cloudevents.core.v1.event import CloudEvent
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from domain.refusals import Refusal, Unavailable
from schemas.audit import export
from schemas.audit.signing import Signer
from signoff.audit.signers import Trust
from signoff.audit.verifying import Verifier
from signoff.client import Client
from tests.audit.outsider import is_intact
from tests.rig.people import teammate

SIGNER = Signer("11" * 32)


def fault(lines, key):
    """Both verifiers must agree."""
    whole = b"\n".join(lines) + b"\n"
    try:
        deque(Verifier(io.BytesIO(whole), Trust("pinned", key)), maxlen=0)
    except Refusal as refusal:
        assert not is_intact(whole, key), refusal
        return refusal
    assert is_intact(whole, key)
    return None


def content(body):
    return [line for line in body.splitlines() if b'"signature":"' not in line[-150:]]


def sealed(lines, signer=SIGNER):
    """As a server would that held these lines, in blocks so short that edits meet many seals."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(export, "BLOCK_LINES", 7)
        sealer, by = export.Sealer(signer), {"id": "a", "name": "owner"}
        blocks = [block for line in lines for block in sealer.add(export.Line(line, "a line"))]
        terms = {"installation": "i", "scope": "s", "name": "n", "position": 1, "at": 0}
        manifest = export.Manifest(**terms, by=by, artifacts=False, transcripts=False)
        return b"".join([*blocks, sealer.finish(manifest)]).splitlines()


@pytest.fixture(scope="module")
def small(product, landed):
    return product.http.get(f"/projects/{landed.project}/export").content


def test_the_cloudevents_sdk_reads_every_line_and_events_are_the_stored_bytes(product, landed):
    lines = landed.file.read_bytes().splitlines()
    events = [JSONFormat().read(CloudEvent, line) for line in lines]
    assert events[-1].get_type() == "signoff.audit.manifest" and not fault(lines, landed.key)
    source = f"run/{landed.run.id}"
    with product.database() as database:
        sql = "SELECT state FROM events WHERE originator_id = %s ORDER BY originator_version"
        stored = [row[0] for row in database.execute(sql, [source])]
    assert [
        line for line, e in zip(lines, events, strict=True) if e.get_source() == source
    ] == stored


def test_artifacts_and_transcripts_come_only_when_asked_for_and_no_secret_does(landed, small):
    def text(body):
        events = map(json.loads, body.splitlines())
        return body + b"".join(b64decode(each["data"].get("base64", "")) for each in events)

    whole, plain = text(landed.file.read_bytes()), text(small)
    for part in (b"checked\n", b"+second", b"schemaVersion: 1", b"audit.transcript", b"\0" * 2**20):
        assert part in whole and part not in plain
    assert b"long end" in plain and b"[secret KEY]" in plain and b"canary-4711" not in whole


EDITS = st.tuples(
    st.sampled_from(
        ["byte", "insert", "drop", "repeat", "move", "cut", "block", "stream", "foreign"]
    ),
    st.integers(0, 10**6),
    st.integers(0, 10**6),
    st.integers(1, 255),
)


def edit(lines, other, kind, a, b, byte):
    i, j = a % len(lines), b % len(lines)
    line, at = lines[i], b % len(lines[i])
    rest = lines[:i] + lines[i + 1 :]
    source = line.partition(b'"source":')[2].partition(b",")[0]
    return {
        "byte": [*rest[:i], line[:at] + bytes([line[at] ^ byte]) + line[at + 1 :], *rest[i:]],
        "insert": [*rest[:i], line[:at] + bytes([byte]) + line[at:], *rest[i:]],
        "drop": rest,
        "repeat": [*lines[:j], line, *lines[j:]],
        "move": [*rest[:j], line, *rest[j:]],
        "cut": [*lines[:i], line[:at]],
        "block": lines[: i // 8 * 8] + lines[i // 8 * 8 + 8 :],
        "stream": [each for each in lines if b'"source":' + source not in each],
        "foreign": lines[:i] + other[i:],
    }[kind]


def test_every_random_edit_is_caught_at_its_first_line(small):
    original, twin = sealed(content(small)), sealed(content(small))
    assert not fault(original, SIGNER.fingerprint)

    @settings(max_examples=400)
    @given(st.lists(EDITS, min_size=1, max_size=3))
    def check(edits):
        lines = original
        for each in edits:
            assume(lines)
            raw = b"\n".join(edit(lines, twin, *each)).split(b"\n")
            lines = [line.rstrip(b"\r") for line in raw if line.strip()]
        assume(lines not in (original, twin))
        differs = next(
            (n for n, pair in enumerate(zip(lines, original, strict=False)) if len(set(pair)) > 1),
            min(len(lines), len(original)),
        )
        found = fault(lines, SIGNER.fingerprint)
        assert found and (lines[:1] == twin[:1] or found.facts["line"] == differs + 1)

    check()


def test_a_dropped_line_is_named(small, landed):
    lines = [
        line for line in small.splitlines() if b'"type":"signoff.request.answer_saved"' not in line
    ]
    assert "event 2 of request/" in fault(lines, landed.key).advice


@pytest.mark.parametrize(
    ("tamper", "words"),
    [
        (lambda line: line.replace(b'"option":"allow"', b'"option":"deny"'), "changed before"),
        (lambda line: b"" if b'"source":"request/' in line else line, "which is missing"),
        (lambda line: line.replace(b'"base64":"e', b'"base64":"f'), "blob"),
    ],
)
def test_a_ledger_that_was_edited_before_the_export_is_found(small, tamper, words):
    lines = sealed(filter(None, map(tamper, content(small))))
    assert words in fault(lines, SIGNER.fingerprint).advice


def test_verifying_needs_no_server_pins_the_signer_and_takes_a_file_as_it_is_saved(
    product, landed, small
):
    file, nowhere = product.folder / "saved.jsonl", {"SIGNOFF_HOME": "/nowhere"}
    file.write_bytes(b"\xef\xbb\xbf" + small.replace(b"\n", b"\r\n\r\n"))
    found = product.cli("audit", "verify", file, "--key", landed.key.upper(), "--json", env=nowhere)
    assert (found["signer"], found["scope"]) == (landed.key, f"project/{landed.project}")
    assert product.cli("audit", "verify", file, "--json")["trust"] == "own"
    assert "pin it with --key" in product.refused("audit", "verify", file, env=nowhere)


@pytest.mark.parametrize("command", ["verify", "report"])
def test_an_export_that_is_signed_with_another_key_passes_only_by_an_option(
    product, landed, small, tmp_path, command
):
    file, report = tmp_path / "forged.jsonl", tmp_path / "forged.html"
    file.write_bytes(b"\n".join(sealed(content(small))))
    assert SIGNER.fingerprint in product.refused("audit", command, file)
    pinned = ("--key", landed.key, "--any-signer")
    assert f"not by {landed.key}" in product.refused("audit", command, file, *pinned)
    assert not report.exists()
    assert "pinned key" in product.cli("audit", command, file, "--key", SIGNER.fingerprint)
    assert "not checked" in product.cli("audit", command, file, "--any-signer")
    if command == "report":
        assert "was not checked" in report.read_text() and "Verified" not in report.read_text()


def test_an_export_holds_only_its_scope_and_what_the_caller_may_see(product, landed):
    def kinds(caller, path):
        lines = caller.http.get(f"{path}/export", params={"artifacts": True}).content.splitlines()
        assert not fault(lines, landed.key)
        return {json.loads(line)["source"].partition("/")[0] for line in lines} - {
            "audit",
            "blob",
        }, lines

    run = landed.run
    assert kinds(landed.member, f"/runs/{run.id}")[0] == {"run", "request"}
    assert kinds(landed.member, f"/tasks/{run['key']}")[0] == {"task", "run", "request"}
    assert kinds(landed.member, "/audit")[0] == {"project", "task", "run", "request"}
    assert kinds(teammate(product), "/audit")[0] == set()
    outsider = teammate(product, "member", project := product.project())
    outsider.post(f"/projects/{project}/tasks", title=(diff := run["evidence"][0]["body"]))
    assert not any(f"blob/{diff}".encode() in line for line in kinds(outsider, "/audit")[1])


def test_a_download_fails_once_its_token_is_revoked(product):
    task = product.post(f"/projects/{product.project()}/tasks", title="Large")["id"]
    for name in "abcd":  # More than the sockets hold, so the export waits for its reader.
        body = b64encode(name.encode() * 4_000_000).decode()
        product.post(f"/tasks/{task}/attachments", name=name, body=body)
    token = product.post("/tokens", name="export")
    with Client(product.url, token["token"]) as client:
        chunks = client.stream(f"/tasks/{task}/export", params={"artifacts": True})
        next(chunks)
        assert product.http.delete(f"/tokens/{token['id']}").is_success
        with pytest.raises(Unavailable, match="broke its reply off"):
            deque(chunks, 0)
    assert "export broken off" in product.log("server")
    assert not product.bugs()
