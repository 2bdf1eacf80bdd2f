import sys
from typing import Annotated, Any, Literal
from urllib.parse import parse_qs, urlsplit

import typer

from domain.refusals import Invalid
from signoff.cli.choices import pairs
from signoff.cli.output import Json, piped, show, show_list
from signoff.client import Client

app = typer.Typer(help="The team: invitations, roles and passwords.")
Project = Annotated[str, typer.Option(help="Its name or id.")]
TokenName = Annotated[str, typer.Option(help="The record shows it beside your name.")]
ONCE = "It works once, within 7 days."


@app.command()
def invite(
    name: str,
    email: Annotated[str | None, typer.Option(help="Lets them in by single sign-on too.")] = None,
    admin: Annotated[bool, typer.Option("--admin", help="Of the whole installation.")] = False,
    role: Annotated[
        list[str] | None, typer.Option(metavar="PROJECT=ROLE", help="viewer, member or admin.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Open an account, and print the link to send to its person."""
    made = Client.connect().post("/people", name=name, email=email, admin=admin, roles=pairs(role))
    show(as_json, made, f"Send {name} this link. {ONCE}\n{made['url']}")


@app.command()
def link(name: str, as_json: Json = False) -> None:
    """Print a new invitation, which also resets a lost password."""
    made = Client.connect().post(f"/people/{name}/invitation")
    show(as_json, made, f"Send {name} this link. {ONCE}\n{made['url']}")


@app.command("list")
def list_people(as_json: Json = False) -> None:
    """List everybody, with their roles."""
    people = Client.connect().get("/people")["items"]
    rows = ((each["name"], each["email"] or "-", _state(each), _roles(each)) for each in people)
    show_list(as_json, people, rows, "Nobody.")


@app.command()
def disable(name: str, as_json: Json = False) -> None:
    """Keep somebody out, and end their password, sessions and tokens for good."""
    _change(name, {"disabled": True}, as_json, f"{name} is disabled.")


@app.command()
def enable(name: str, as_json: Json = False) -> None:
    """Give somebody their roles back. They need a new link to sign in."""
    _change(name, {"disabled": False}, as_json, f"Enabled. Run `signoff people link {name}`.")


@app.command("set")
def set_person(
    name: str,
    email: Annotated[str | None, typer.Option(help="An empty one removes it.")] = None,
    admin: Annotated[bool | None, typer.Option(help="Of the whole installation.")] = None,
    as_json: Json = False,
) -> None:
    """Change somebody's email, or whether they are an admin."""
    changes = {"admin": admin} | ({} if email is None else {"email": email or None})
    _change(name, changes, as_json, "Saved.")


@app.command("role")
def set_role(
    name: str,
    role: Literal["viewer", "member", "admin", "none"],
    project: Project,
    as_json: Json = False,
) -> None:
    """Give somebody a role in a project, or none."""
    client, path = Client.connect(), f"/projects/{project}/members"
    if role == "none":
        show(as_json, client.send("DELETE", f"{path}/{name}"), f"{name} has no role there.")
    else:
        show(as_json, client.post(path, name=name, role=role), f"{name} is now {role} there.")


@app.command()
def members(project: Project, as_json: Json = False) -> None:
    """List who has a role in a project."""
    found = Client.connect().get(f"/projects/{project}")["members"]
    rows = ((each["name"], each["role"], "disabled" * each["disabled"]) for each in found)
    show_list(as_json, found, rows, "Nobody.")


@app.command()
def whoami(as_json: Json = False) -> None:
    """Show who you are, and what this token may do."""
    me = Client.connect().get("/me")
    show(as_json, me, f"{me['name']}: {_roles(me)}\nScopes: {', '.join(me['reach']['scopes'])}")


@app.command()
def password(as_json: Json = False) -> None:
    """Set your password, and sign your browsers out. From a pipe: the old one's line first."""
    client = Client.connect()
    old = _ask("Old password") if client.get("/me")["has_password"] else ""
    body = {"old": old, "new": _ask("New password", twice=True)}
    show(as_json, client.send("PUT", "/password", json=body), "Your password is set.")


@app.command()
def accept(link: str, token_name: TokenName = "cli", as_json: Json = False) -> None:
    """Accept an invitation with no browser: set a password, and print a token."""
    parts = urlsplit(link)
    if not (codes := parse_qs(parts.query).get("code")):
        raise Invalid("invalid", "Give the invitation's whole link, in quotes.")
    client = Client(f"{parts.scheme}://{parts.netloc}", "")
    new = _ask("New password", twice=True)
    reply = client.post("/signin/invitation", code=codes[0], password=new, token_name=token_name)
    show(as_json, {"token": reply["token"]}, reply["token"])


@app.command()
def login(name: str, token_name: TokenName = "cli", as_json: Json = False) -> None:
    """Sign in at SIGNOFF_URL with your password, and print a token for SIGNOFF_TOKEN."""
    client = Client.connect()
    given = _ask("Password")
    reply = client.post("/signin/password", name=name, password=given, token_name=token_name)
    show(as_json, {"token": reply["token"]}, reply["token"])


@app.command()
def signout(as_json: Json = False) -> None:
    """Sign all your browsers out. Tokens stay."""
    show(as_json, Client.connect().send("DELETE", "/sessions"), "Your browsers are signed out.")


def _change(name: str, changes: object, as_json: bool, text: str) -> None:
    show(as_json, Client.connect().send("PATCH", f"/people/{name}", json=changes), text)


def _state(person: dict[str, Any]) -> str:
    if person["disabled"]:
        return "disabled"
    ways = {"password": "has_password", "oidc": "oidc_issuer", "invited": "invited_until"}
    return ",".join(word for word, key in ways.items() if person[key]) or "-"


def _roles(person: dict[str, Any]) -> str:
    roles = ", ".join(f"{role} of {project}" for project, role in person["roles"].items())
    return "admin of the installation" if person["admin"] else roles or "no roles"


def _ask(what: str, *, twice: bool = False) -> str:
    """Never from an argument, which other users and the shell's history can see."""
    if sys.stdin.isatty():
        return str(typer.prompt(what, hide_input=True, confirmation_prompt=twice, err=True))
    if not (line := piped(f"the {what.lower()}", one_line=True).rstrip("\r\n")):
        raise Invalid("secret_missing", f"Give the {what.lower()} as a line on standard input.")
    return line
