"""The query parameters that page through a list."""

from typing import Annotated

from fastapi import Query

Cursor = Annotated[int | None, Query(ge=0, lt=2**63, description="The last page's `next`")]
Place = Annotated[str | None, Query(pattern=r"^[0-9]{1,9}-[0-9]{1,9}$")]
