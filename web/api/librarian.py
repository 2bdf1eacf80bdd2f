"""Routes for the librarian. None names a person, so nobody can read another's conversation."""

from fastapi import APIRouter, Request

from commands import librarian
from domain.librarian import Conversation, Proposal
from schemas.api.base import Created
from schemas.api.librarian import NewMessage
from web.assistant import proposals
from web.call import Unrestricted

router = APIRouter(tags=["assistants"])


@router.get("/librarian")
async def get_conversation(call: Unrestricted) -> Conversation:
    return await call.consult(lambda tx: librarian.conversation_of(tx, tx.actor.id))


@router.delete("/librarian", status_code=204)
async def erase_conversation(call: Unrestricted) -> None:
    """Erases your conversation, and ends any turn that is under way."""
    await call.execute(lambda tx: librarian.erase(tx, tx.actor.id))
    call.services.conversations.step()


@router.post("/librarian/messages", status_code=202)
async def send_message(call: Unrestricted, new: NewMessage) -> Created:
    """Saves a message, and returns the id of its turn."""
    id = await call.execute(lambda tx: librarian.say(tx, new.text, new.runner))
    call.services.conversations.step()
    return Created(id=id)


@router.post("/librarian/stop", status_code=204)
async def stop_turn(call: Unrestricted) -> None:
    """Ends the turn that has no reply yet, if there is one."""
    await call.execute(librarian.stop)
    call.services.conversations.step()


@router.post("/librarian/proposals/{proposal}/confirm")
async def confirm_proposal(call: Unrestricted, proposal: str, request: Request) -> Proposal:
    """Carries out a proposal as you, with the rights that its route needs.

    A repeat does nothing.
    """
    await proposals.confirm(request.app, call, proposal)
    call.services.conversations.step()
    return (await get_conversation(call)).find(proposal)[1]


@router.post("/librarian/proposals/{proposal}/dismiss", status_code=204)
async def dismiss_proposal(call: Unrestricted, proposal: str) -> None:
    await call.execute(lambda tx: librarian.decide(tx, proposal, "dismissed"))
    call.services.conversations.step()
