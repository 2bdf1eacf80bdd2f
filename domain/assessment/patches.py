"""The patch format of OpenAI's models, which Codex and OpenCode apply."""

import re

from domain.assessment.effects import Effects
from domain.assessment.placeholders import is_known

HEADER = re.compile(r"^[^\S\n]*+\*\*\* (Add File|Update File|Delete File|Move to):(.*)", re.M)


def judge_patch(effects: Effects, patch: str) -> None:
    headers = [(verb, path.strip()) for verb, path in HEADER.findall(patch)]
    if not headers or not is_known(patch):
        effects.concern("opaque", "would apply a patch that cannot be read")
    for index, (verb, path) in enumerate(headers):
        match verb:
            case "Add File":
                effects.write(path)
            case "Update File":
                effects.edit(path)
            case "Delete File":
                effects.delete(path)
            case _:
                effects.move(headers[index - 1][1], path)
