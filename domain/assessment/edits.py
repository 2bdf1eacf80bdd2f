"""Tells a partial edit from a write, a move or a deletion, in each agent's own format."""

from domain.action import Action, FileEdit, Input
from domain.assessment.effects import Effects
from domain.assessment.patches import judge_patch

WHOLE_TEXT_KEYS = {"content", "file_text", "file_content"}
PART_KEYS = ("old_string", "oldString", "edits", "notebook_path")


def judge_edit(effects: Effects, action: Action, given: Input, paths: list[str]) -> None:
    patch, files = given.get("patchText") or given.get("patch"), given.get("files")
    if isinstance(files, list) and files:
        for file in files:
            _listed_file(effects, file if isinstance(file, dict) else {})
    elif isinstance(patch, str):
        judge_patch(effects, patch)
    elif not paths:
        effects.concern("opaque", "would change files that it does not name")
    elif WHOLE_TEXT_KEYS.intersection(given) or action.title.startswith("Writing to "):
        for path in paths:
            effects.write(path)
    elif any(map(given.get, PART_KEYS)):
        for path in paths:
            effects.edit(path)
    elif "diff" in given:  # OpenCode's edit with no old text replaces the file.
        for path in paths:
            effects.write(path)
    else:
        _diffs(effects, action.edits, paths)


def _listed_file(effects: Effects, file: Input) -> None:
    """Judges one file of a patch, in the form in which OpenCode lists them."""
    match file:
        case {"filePath": str(path), "type": "delete"}:
            effects.delete(path)
        case {"filePath": str(path), "movePath": str(target)}:
            effects.move(path, target)
        case {"filePath": str(path), "type": "update"}:
            effects.edit(path)
        case {"filePath": str(path)}:
            effects.write(path)
        case _:
            effects.concern("opaque", "would change files that it does not name")


def _diffs(effects: Effects, edits: tuple[FileEdit, ...], paths: list[str]) -> None:
    """Judges edits given as diffs.

    Codex sends a diff for each hunk, and lists a move as a path without a diff, followed by the
    target.
    """
    effects.findings.spend(len(edits))
    updated = {edit.path for edit in edits if edit.old is not None}
    shown = {edit.path for edit in edits}
    for path, following in zip(paths, [*paths[1:], ""], strict=True):
        if path not in shown and following in updated:
            effects.move(path, following)
        elif path not in shown:
            effects.write(path)
    for edit in edits:
        if edit.old is None:
            effects.write(edit.path)
        elif edit.old and not edit.new:
            effects.delete(edit.path)
        elif not edit.old and len(shown) == len(paths):
            effects.write(edit.path)
        else:
            effects.edit(edit.path)
