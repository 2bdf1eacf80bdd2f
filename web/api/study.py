"""Routes for studies, which compare Runs of one task."""

from fastapi import APIRouter

from commands.study import assessments, creation, verdict
from domain.study.state import study_id
from queries import study as queries
from schemas.api.base import Created, Page
from schemas.api.study import NewStudy, NewVerdict, StudySummary, StudyView
from web.call import Decider, Member, Viewer

router = APIRouter(prefix="/tasks/{id}/studies", tags=["tasks"])


@router.post("", status_code=201)
async def open_study(call: Member, id: str, new: NewStudy) -> Created:
    """Opens a study. The id in the reply is its number within the task."""
    new.runs = [await call.resolve("run", name) for name in new.runs]
    return Created(id=str(await call.execute(lambda tx: creation.open_study(tx, id, new))))


@router.get("")
async def list_studies(call: Viewer, id: str) -> Page[StudySummary]:
    return await call.read(lambda reader: queries.studies(reader, id))


@router.get("/{study}")
async def get_study(call: Viewer, id: str, study: int) -> StudyView:
    return await call.read(lambda reader: queries.study(reader, study_id(id, study)))


@router.post("/{study}/freeze", status_code=204)
async def freeze_study(call: Member, id: str, study: int) -> None:
    """Freezes the candidates as they are, without waiting for those that are still working."""
    await call.execute(lambda tx: assessments.freeze(tx, study_id(id, study)))


@router.post("/{study}/retry", status_code=204)
async def retry_study(call: Member, id: str, study: int) -> None:
    """Launches again each check and judge whose result is missing."""
    await call.execute(lambda tx: assessments.assess(tx, study_id(id, study)))


@router.post("/{study}/verdict", status_code=204)
async def record_verdict(call: Decider, id: str, study: int, new: NewVerdict) -> None:
    """Records a verdict. This does not promote the winner."""
    await call.execute(lambda tx: verdict.record_verdict(tx, study_id(id, study), new))
