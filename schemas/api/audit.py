"""Exports, the signing key and the read models."""

from pydantic import BaseModel, Field

from schemas.api.base import View


class ExportOptions(BaseModel):
    artifacts: bool = Field(False, description="Also diffs, logs, attachments and Flow files")
    transcripts: bool = Field(False, description="Also what agents and commands said")


class KeyView(View):
    fingerprint: str


class Rebuilding(View):
    running: bool
    position: int
    """The ledger position that the rebuild has reached."""
    total: int
    failure: str | None
