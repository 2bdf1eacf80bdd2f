from fastapi import APIRouter

from commands import runner as commands
from commands.ledger.transaction import Transaction
from commands.run.actions import resume_runner
from domain.fleet import Needs
from queries import project as queries
from schemas.api.base import Page
from schemas.api.runner import NewRunner, RunnerView
from schemas.host.orders import Agent
from schemas.host.queries import Nothing, Probe
from web.call import Admin, Call, Viewer

router = APIRouter(tags=["runners"])


@router.post("/runners", status_code=201)
async def add_runner(call: Admin, new: NewRunner) -> RunnerView:
    """The agent is started once, as a Run would start it. If that fails, nothing is added."""

    def add(tx: Transaction) -> None:
        commands.add_runner(tx, new.config, new.secrets)
        resume_runner(tx, new.config.name)

    if new.check:
        await _probe(call, Agent(config=new.config, secrets=new.secrets))
    await call.execute(add)
    return RunnerView(name=new.config.name, config=new.config, paused=None)


@router.get("/runners")
async def list_runners(call: Viewer) -> Page[RunnerView]:
    return Page(items=await queries.runners(await call.reader()), catching_up=call.catching_up)


@router.post("/runners/{name}/check", status_code=204)
async def check_runner(call: Admin, name: str) -> None:
    agent = await call.consult(lambda tx: commands.agent_of(tx, commands.runner_named(tx, name)))
    await _probe(call, agent)


@router.post("/runners/{name}/resume", status_code=204)
async def resume(call: Admin, name: str) -> None:
    """Lets the Runs that a spent quota or an expired sign-in paused try again."""
    await call.execute(lambda tx: resume_runner(tx, name))


@router.delete("/runners/{name}", status_code=204)
async def remove_runner(call: Admin, name: str) -> None:
    await call.execute(lambda tx: commands.remove_runner(tx, name))


async def _probe(call: Call, agent: Agent) -> None:
    await call.host.ask(Needs(runners=(agent.config.name,)), Probe(agent=agent), Nothing)
