"""The inbox in a terminal."""

import json
import re
from typing import Annotated, Any, Literal

import typer

from domain.refusals import Invalid
from schemas import patch
from signoff.cli import completion, forms
from signoff.cli.choices import pairs
from signoff.cli.network import traffic_lines
from signoff.cli.output import Json, is_interactive, progress, read_secret, say, show, show_list
from signoff.cli.review import print_diff, say_patch
from signoff.client import Client

app = typer.Typer()
RequestId = Annotated[
    str,
    typer.Argument(
        help="Its id, the start of that, or its task's key.", autocompletion=completion.requests
    ),
]
SHORTHANDS = {"allow": "allow_once", "deny": "reject_once"}


@app.command()
def inbox(
    request: Annotated[
        str | None,
        typer.Argument(
            help="Show this one in full: an id, or a task's key.",
            autocompletion=completion.requests,
        ),
    ] = None,
    mine: Annotated[bool, typer.Option("--mine", help="Leave out what is for others.")] = False,
    as_json: Json = False,
) -> None:
    """List the requests that are open, or answered and not yet delivered."""
    client = Client.connect()
    if request:
        found = client.get(f"/requests/{_named(client, request)}")
        return show(True, found, "") if as_json else describe(client, found)
    items = list(client.each("/inbox", mine=mine))
    rows = (
        (
            r["id"][:8],
            r["key"],
            r["kind"],
            "overdue" if r["overdue"] else r["state"],
            r["assignee"] or r["origin"] or "anybody",
            "/".join(o["id"] for o in r["options"]),
            r["title"],
        )
        for r in items
    )
    return show_list(as_json, items, rows, "Nothing is waiting.")


@app.command()
def answer(
    request: RequestId,
    option: Annotated[str | None, typer.Argument(help="An option's id, or allow or deny.")] = None,
    text: Annotated[str, typer.Option(help="A summary, a denial's reason, or a reply.")] = "",
    value: Annotated[
        list[str] | None, typer.Option(metavar="NAME=VALUE", help="A field's value.")
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", help="Agree that work may be discarded.")] = False,
    remember: Annotated[
        Literal["conversation", "project"] | None,
        typer.Option(help="Also make it a grant for the Run, or the project's rule or host."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Answer a request. With no option, show it and ask.

    An answer that is given unseen needs the id: by then, a key could mean another request.
    """
    client = Client.connect()
    found = client.get(f"/requests/{request if option or text else _named(client, request)}")
    if not option and text and [each["kind"] for each in found["options"]] == ["answer"]:
        option = found["options"][0]["id"]
    if option:
        values = forms.typed(found["fields"], pairs(value))
        takes_text = any((c["option"], c["kind"]) == (option, "answer") for c in found["choices"])
        if takes_text and _wants_secret(found):
            text = text or read_secret(found["title"])
        given = {
            "option": _option_id(found, option),
            "text": text,
            "values": values,
            "confirm": yes,
            "remember": remember,
        }
    elif is_interactive():
        describe(client, found)
        given = ask(found)
    else:
        offered = ", ".join(each["id"] for each in found["options"])
        how = f"signoff answer {found['id'][:8]} OPTION"
        raise Invalid("option_missing", f"Name an option: {offered}. Run `{how}`.")
    saved = client.post(f"/requests/{found['id']}/answer", **given)
    if saved["warning"]:
        progress(saved["warning"])
    show(
        as_json,
        saved,
        "Answered." if saved["state"] == "delivered" else "Answer saved; delivery follows.",
    )


@app.command()
def assign(
    request: RequestId,
    name: Annotated[str, typer.Argument(help="A member's name, me or nobody.")],
    as_json: Json = False,
) -> None:
    """Put a request in somebody's inbox. Any member can still answer it."""
    client, assignee = Client.connect(), None if name == "nobody" else name
    path = f"/requests/{_named(client, request)}/assign"
    show(as_json, client.post(path, assignee=assignee), "Assigned.")


@app.command()
def retry(request: RequestId, as_json: Json = False) -> None:
    """Send a saved answer again now."""
    client = Client.connect()
    saved = client.post(f"/requests/{_named(client, request)}/retry")
    show(as_json, saved, f"The answer is {saved['state']}.")


def _named(client: Client, name: str) -> str:
    """Returns the id of a task's only request if `name` is the task's key, or else `name`."""
    if not re.fullmatch(r"\w+-\d+", name):
        return name
    ids = [each["id"] for each in client.each("/inbox") if each["key"] == name.upper()]
    return str(ids[0]) if len(ids) == 1 else name


def describe(client: Client, request: Any) -> None:
    run = request["run_id"] and client.get(f"/runs/{request['run_id']}")
    if request["card"]["is_review"] and request["state"] == "open":
        print_diff(client, request["run_id"])
        evidence = run["evidence"]
        for item in (each for each in evidence if each["state"] != "superseded"):
            name = item["name"] or item["node"]
            say(f"{name}: {item['outcome']}, {item['state']}, tree {item['tree'][:7]}")
        if not any(each["source"] in ("measured", "reported") for each in evidence):
            say("No test or check has run on this work.", colour="yellow")
        say("\n".join(traffic_lines(run)))
        if request["open_threads"]:
            say(
                f"Open threads: {request['open_threads']}. Approving leaves them open.",
                colour="yellow",
            )
        say(f"Your decision covers tree {request['tree'][:7]} only.")
    action = request["action"]
    say(
        f"{request['kind'].capitalize()} {request['id'][:8]} for {request['key']}",
        colour="yellow",
        bold=True,
    )
    if run and run["parent"]:
        say(f"It comes from a child Run ({run['id'][:8]}): {run['title']}")
    say(request["card"]["summary"] or (action or request)["title"])
    if request["latest_call"]:
        say(
            f"The latest call before it asked, which may not be the cause: {request['latest_call']}"
        )
    if request["may_have_run"]:
        say("This action was allowed before, and may already have run.", colour="red")
    if request["reason"]:
        say(request["reason"]["message"])
    for text in filter(None, (request["document"], request["log"])):
        say(text)
    for draft in (request["debate"] or {}).get("drafts", []):
        say(
            f"{draft['participant']} ({draft['runner']}): {draft['state']} {draft['cause']}",
            bold=True,
        )
        say(draft["text"])
        if check := draft["check"]:
            state = (
                "failed for a technical reason" if check["state"] == "failed" else check["state"]
            )
            say(f"  {check['verifier']} {state} {', '.join(check['disputed'])}: {check['words']}")
    for field in request["fields"]:
        say(f"  {forms.summary(field)}")
    for edit in action["edits"] if action else []:
        say_patch(f"--- {edit['path']}\n+++ {edit['path']}")
        say_patch(patch.between(edit["old"], edit["new"]))
    if request["card"]["shows_action"] and action["input"] not in (
        None,
        {"command": action["title"]},
    ):
        say("Input: " + json.dumps(action["input"], indent=2, ensure_ascii=False))
    if request["caution"]:
        say(request["caution"], colour="red")
    if why := request["why"]:
        named = (
            f"{key.capitalize()}: {', '.join(why[key])}" for key in ("paths", "hosts") if why[key]
        )
        say("\n".join([*why["reasons"], *named]), colour="yellow" if why["destructive"] else None)
    if request["answer"]:
        for moment in request["trail"]:
            say(f"  {moment['at'][11:19]}  {moment['text']}")
    if request["delivery"]:
        say(f"{request['delivery']['message']}\n{request['diagnostic']}")
    for number, choice in enumerate(_offered(request) if request["state"] == "open" else [], 1):
        how = choice["option"] + (f" --remember {choice['remember']}" if choice["remember"] else "")
        remark = choice["disabled"] or choice["note"]
        say(f"  {number}. {how}: {choice['label']}" + (f". {remark}" if remark else ""))


def _offered(request: Any) -> list[Any]:
    """The choices that have a number. A rule for the whole project takes `--remember project`."""
    return [each for each in request["choices"] if each["remember"] != "project"]


def ask(request: Any) -> dict[str, Any]:
    """Prompts for an answer. It drops what was typed ahead, before the request had been seen."""
    import termios

    termios.tcflush(0, termios.TCIFLUSH)
    choices = {str(number): choice for number, choice in enumerate(_offered(request), 1)}
    is_form, question = len(choices) == 1 and request["fields"], f"Your answer (1-{len(choices)})"
    while (number := "1" if is_form else typer.prompt(question).strip()) not in choices:
        progress("Type the number of an option.")
    choice, text = choices[number], ""
    if choice["kind"].startswith(("reject", "rework")):
        why = "Tell the agent why" if request["asker"] == "agent" else "Why"
        text = typer.prompt(why, "", show_default=False)
    elif choice["kind"] == "answer" and request["card"]["text"]:
        text = (
            read_secret(request["title"]) if _wants_secret(request) else typer.prompt("Your words")
        )
    values = forms.prompt_for(
        [each for each in request["fields"] if each["name"] in choice["fields"]]
    )
    discards = any(values.get(name) in risky for name, risky in choice["discards_if"].items())
    if choice["confirmation"] and (discards or not choice["discards_if"]):
        typer.confirm(choice["confirmation"], abort=True)
    given = {"option": choice["option"], "text": text, "values": values, "confirm": discards}
    return given | {"remember": choice["remember"]}


def _wants_secret(request: Any) -> bool:
    return bool(request["card"]["text"] and request["card"]["text"]["is_secret"])


def _option_id(request: Any, given: str) -> str:
    ids = [option["id"] for option in request["options"]]
    meant = (
        option["id"] for option in request["options"] if option["kind"] == SHORTHANDS.get(given)
    )
    return given if given in ids else next(meant, given)
