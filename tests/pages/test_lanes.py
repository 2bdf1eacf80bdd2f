"""The places that must follow when the board gains a lane."""

from pathlib import Path
from typing import get_args

import pytest

from schemas.api.task import Lane

DOC = Path(__file__).parents[2] / "docs/tasks.md"


@pytest.mark.parametrize("lane", get_args(Lane))
def test_each_lane_has_a_heading_on_the_board_and_a_row_in_the_docs(product, lane):
    page = product.http.get(f"{product.url}/projects/{product.project()}", params={"lane": lane})
    assert page.status_code == 200, "Add the lane to LANES in web/templates/board.html."
    heading = page.text.partition(f'<h2 id="lane-{lane}">')[2].partition("<")[0]
    rows = DOC.read_text().partition("| Lane | Holds |")[2].partition("\n\n")[0].splitlines()
    assert heading in [name for row in rows[2:] for name in row.split("|")[1].strip().split(", ")]
