"""Routes for hosts."""

from fastapi import APIRouter

from commands import fleet as commands
from commands.ledger.transaction import Transaction
from domain.refusals import Refusal
from domain.values import digest
from queries import fleet as queries
from schemas.api.base import Page
from schemas.api.fleet import HostChanges, HostToken, HostView, Joining, Membership, NewHost
from web.auth.visitor import Stranger
from web.call import Admin, Enrol, Services, UnrestrictedAdmin, new_secret

router = APIRouter(prefix="/hosts", tags=["hosts"])


@router.get("")
async def list_hosts(call: Admin) -> Page[HostView]:
    return call.page_of(await queries.hosts(await call.reader(), call.host.present))


@router.post("", status_code=201)
async def add_host(call: UnrestrictedAdmin, new: NewHost) -> HostToken:
    """Invites a host. The token is shown once. Adding the name again replaces an unused token."""
    _require_cluster(call.services)
    token = new_secret()

    def add(tx: Transaction) -> str:
        commands.add(tx, new, token)
        return digest(token.encode())

    if await call.execute(add) != digest(token.encode()):
        raise Refusal("already_issued", "That call has been made. A secret is shown only once.")
    return HostToken(name=new.name, token=token)


@router.post("/join")
async def join(visitor: Stranger, given: Joining) -> Membership:
    """Returns NATS credentials for the host's own subjects. They work only with its private key."""
    name = await visitor.services.ledger.execute(
        lambda tx: commands.enrol(tx, given.token, given.key)
    )
    return _require_cluster(visitor.services)(name, given.key)


@router.patch("/{name}", status_code=204)
async def change_host(call: Admin, name: str, changes: HostChanges) -> None:
    await call.execute(lambda tx: commands.change(tx, name, changes))


@router.delete("/{name}", status_code=204)
async def remove_host(call: Admin, name: str) -> None:
    await call.execute(lambda tx: commands.remove(tx, name))


def _require_cluster(services: Services) -> Enrol:
    if not services.enrol:
        advice = "Other machines need a NATS of your own, with TLS and `signoff nats-config`."
        raise Refusal("no_cluster", f"{advice} See docs/operations.md.")
    return services.enrol
