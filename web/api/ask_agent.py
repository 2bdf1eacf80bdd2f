"""Routes for a reviewer's questions to the agent."""

from functools import partial

from fastapi import APIRouter

from commands.run import actions
from queries.ask_agent import questions
from schemas.api.ask_agent import NewQuestion, Questions, QuestionView
from web.call import Member, Viewer

router = APIRouter(tags=["review"])


@router.get("/runs/{id}/questions")
async def list_questions(call: Viewer, id: str) -> Questions:
    return await call.read(partial(questions, id=id))


@router.post("/runs/{id}/questions", status_code=202)
async def ask(call: Member, id: str, new: NewQuestion) -> QuestionView:
    """Starts a turn in which the agent only answers. The open review or form stays open."""
    number = await call.execute(lambda tx: actions.ask(tx, id, new.text))
    return QuestionView(number=number, text=new.text, by=call.actor.name, answered=False)
