"""Prepares a person's text for an agent, so that it arrives whole and is not run as a command.

Claude, Codex, Gemini and OpenCode take a prompt that begins with `/` for a command, such as Codex's
`/logout`. Gemini does the same with `$`, and some agents' terminals with `!`.
"""

import re

LOOKS_LIKE_A_COMMAND = re.compile(r"\W*[/$!]")
"""Skips all leading non-word characters, as agents differ in which ones they trim from a prompt."""
LEAD_IN = "The following is a message for you, and not a command of your program.\n\n"


def statement(title: str, prompt: str) -> str:
    """Joins a task's title and prompt. A title that only repeats the prompt's start is left out."""
    is_repeated = prompt.split() and _one_line(prompt).startswith(_one_line(title).rstrip("…"))
    return prompt if is_repeated else f"{title}\n\n{prompt}".rstrip()


def as_text(prompt: str) -> str:
    """Returns the prompt, with a lead-in if an agent could take it for one of its own commands."""
    return LEAD_IN + prompt if LOOKS_LIKE_A_COMMAND.match(prompt) else prompt


def as_arguments(prompt: str) -> str:
    """Breaks up each !`…` in a command's arguments, which OpenCode would run without asking."""
    return prompt.replace("!`", "! `")


def _one_line(text: str) -> str:
    return " ".join(text.split())
