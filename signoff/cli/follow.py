"""Follows a Run in the terminal, and takes answers there if a person is at it."""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import typer

from domain.refusals import Refusal, Unavailable
from schemas.display import without_colours
from signoff.cli.output import is_interactive, progress, say
from signoff.cli.request import ask, describe
from signoff.client import Client

POLL_SECONDS, OUTAGE_SECONDS = 0.25, 120
END = "/end"
LACKS_RIGHTS = ("role_needed", "scope_needed")


def follow(client: Client, id: str) -> None:
    printer = _Printer(client, id)
    try:
        for run in _states(client, id):
            with suppress(Unavailable):
                printer.catch_up(run)
                if run["awaits_message_from"] and is_interactive() and not run["catching_up"]:
                    printer.converse()
                elif _is_at_rest(run) and not (run["requests"] and is_interactive()):
                    return _conclude(client, run)
    except (KeyboardInterrupt, typer.Abort):
        progress(f"\nThe Run goes on. Follow it again with `signoff watch {id[:8]}`.")
        raise typer.Exit(130) from None
    return None


def wait(client: Client, id: str) -> Any:
    return wait_until(client, id, _is_at_rest)


def wait_until(client: Client, id: str, holds: Callable[[Any], object]) -> Any:
    return next(run for run in _states(client, id) if holds(run) and not run["catching_up"])


def _states(client: Client, id: str) -> Iterator[Any]:
    """A restart of the server is waited out."""
    heard_at = time.monotonic()
    while True:
        try:
            run = client.get(f"/runs/{id}")
        except Unavailable:
            if time.monotonic() - heard_at > OUTAGE_SECONDS:
                raise
        else:
            yield run
            heard_at = time.monotonic()
        time.sleep(POLL_SECONDS)


def _is_at_rest(run: Any) -> bool:
    reviewed = run["status"] == "review" and not run["promoting"]
    is_handed_on = (
        run["takeover"] and run["takeover"]["commit"] and not run["takeover"]["returning"]
    ) or (run["published"] or {}).get("awaits_merge")
    return (
        reviewed
        or bool(is_handed_on or run["awaits_message_from"])
        or run["status"] in ("done", "stopped", "abandoned", "failed", "crashed")
    )


def _conclude(client: Client, run: Any) -> None:
    short = run["id"][:8]
    if run["status"] in ("failed", "crashed"):
        hint = f"\nSee `signoff inbox`, or run `signoff recover {short}`." * (
            run["status"] == "crashed"
        )
        raise Refusal(
            run["problem"]["code"], f"The Run {run['status']}. {run['problem']['message']}{hint}"
        )
    hint = f" Land it on {run['target_branch']} with `signoff promote {short}`." * run["promotable"]
    if run["takeover"]:
        hint = f" Commit in {run['worktree']}, and then run `signoff return {short}`."
    if run["awaits_message_from"]:
        hint = f" Send one with `signoff chat --to {short} TEXT`, or finish with `--end`."
    say(f"{run['activity']}.{hint}", bold=True)


class _Printer:
    def __init__(self, client: Client, id: str) -> None:
        self._client, self._path = client, f"/runs/{id}"
        self._revision = 0
        self._printed: dict[str, int] = {}
        self._told: set[str] = set()
        self._line_open = False

    def catch_up(self, run: Any) -> None:
        if run["base"]:
            left_out = ", ".join(run["left_out"])
            self._once("base", f"Working from {run['target_branch']} at {run['base'][:7]}.")
            self._once("left", left_out and f"Your uncommitted changes are left out: {left_out}")
        if any(node["state"] == "skipped" for node in run["nodes"]):
            self._once(
                "untested", "No tests will run. Set a command with `signoff project set --test`."
            )
        if run["status"] in ("pending", "waiting") and not run["awaits_message_from"]:
            self._once(run["activity"], f"{run['activity']}…")
        for entry in self._client.each(f"{self._path}/transcript", cursor=self._revision):
            self._revision = max(self._revision, entry["revision"])
            self._entry(entry)
        for id in run["requests"]:
            if id not in self._told:
                self._request(run, self._client.get(f"/requests/{id}"))
                self._told.add(id)
                break
        if _is_at_rest(run):
            self._end_line()

    def converse(self) -> None:
        self._once("dialog", f"{END} ends the dialog. Ctrl-C leaves it open.")
        text = typer.prompt("You")
        try:
            if text.strip() == END:
                self._client.post(f"{self._path}/end-dialog")
            else:
                self._client.post(f"{self._path}/messages", text=text)
        except Unavailable as outage:
            progress(f"{outage.advice} Look at the Run's messages before you send that again.")
        except Refusal as refusal:
            progress(refusal.advice)

    def _entry(self, entry: Any) -> None:
        id, kind = entry["id"], entry["kind"]
        if kind in ("message", "output", "notice", "decision"):
            if id not in self._printed:
                self._end_line()
            text = entry["text"][self._printed.get(id, 0) :]
            self._printed[id] = len(entry["text"])
            say(without_colours(text), end="")
            self._line_open = not entry["text"].endswith("\n")
        elif kind in ("tool", "command"):
            status = entry["status"] if entry["status"] not in ("pending", "in_progress") else ""
            line = f"▸ {entry['title']}" + (f" [{status}]" if status else "")
            self._once(id + status, entry["title"] and line)

    def _request(self, run: Any, request: Any) -> None:
        self._end_line()
        describe(self._client, request)
        if not is_interactive():
            say(f"Answer with `signoff answer {request['id'][:8]} OPTION`, or in the inbox.")
            return
        given = ask(request)
        try:
            self._client.post(f"/requests/{request['id']}/answer", **given)
        except Unavailable as outage:
            progress(f"{outage.advice} The answer was not saved.")
            raise
        except Refusal as refusal:
            progress(refusal.advice)
            has_a_choice = not all(each["disabled"] for each in request["choices"])
            if refusal.code == "invalid_values" or (has_a_choice and refusal.code in LACKS_RIGHTS):
                self._request(run, request)

    def _once(self, key: str, line: str) -> None:
        if line and key not in self._told:
            self._told.add(key)
            self._end_line()
            say(line, colour="bright_black")

    def _end_line(self) -> None:
        if self._line_open:
            say()
        self._line_open = False
