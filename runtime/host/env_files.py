"""Finds the secrets in the `.env` files that a project copies into its worktrees."""

import re
from collections.abc import Iterator
from io import StringIO
from pathlib import Path

from dotenv import dotenv_values

from domain.connection import PLAIN_WORD

ENV_FILE = re.compile(r"(^|\.)env(rc)?($|\.)", re.IGNORECASE)
SECRET_NAME = re.compile("KEY|TOKEN|SECRET|PASS|PWD|CREDENTIAL|PRIVATE|AUTH|DSN", re.IGNORECASE)
URL_PASSWORD = re.compile(r"://[^/:@\s]{0,500}:([^/@\s]{1,500})@")


def secrets_in(worktree: Path, copied: tuple[str, ...]) -> dict[str, str]:
    files = (file for path in copied for file in (worktree / path, *(worktree / path).rglob("*")))
    return {
        f"{name} of {file.relative_to(worktree)}": secret
        for file in files
        if ENV_FILE.search(file.name) and file.is_file() and not file.is_symlink()
        for name, secret in _secrets(file.read_text("utf-8-sig", "replace"))
        if not PLAIN_WORD.fullmatch(secret)
    }


def _secrets(text: str) -> Iterator[tuple[str, str]]:
    for name, value in dotenv_values(stream=StringIO(text), interpolate=False).items():
        if in_url := URL_PASSWORD.search(value or ""):
            yield name, in_url[1]
        elif value and SECRET_NAME.search(name):
            yield name, value
