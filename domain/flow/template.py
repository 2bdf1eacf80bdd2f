"""Prompts and commands with `{{ path }}` placeholders. A value is never expanded again."""

import shlex
from collections.abc import Callable
from typing import Literal

from domain.refusals import Refusal
from domain.values import Value

Lookup = Callable[[str, str | None], str | None]
"""Returns the value of a placeholder, given its path and its default."""
Quoting = Literal["bare", "double", "single"]
REFERENCES: dict[Quoting, str] = {"bare": '"${%s}"', "double": "${%s}", "single": "'\"${%s}\"'"}


class ValueMissing(Refusal):
    pass


class Placeholder(Value):
    path: str
    default: str | None = None
    quoting: Quoting = "bare"
    """The shell quotes that surround the placeholder, when it is in a command."""

    def value(self, lookup: Lookup) -> str:
        if (found := lookup(self.path, self.default)) is None:
            advice = f"{{{{ {self.path} }}}} has no value yet. Give it a default with ?? '…'."
            raise ValueMissing("value_missing", advice)
        return found


class Template(Value):
    parts: tuple[str | Placeholder, ...] = ()

    @property
    def paths(self) -> set[str]:
        return {part.path for part in self.parts if isinstance(part, Placeholder)}

    @property
    def source(self) -> str:
        return "".join(p if isinstance(p, str) else f"{{{{ {p.path} }}}}" for p in self.parts)

    def text(self, lookup: Lookup) -> str:
        return "".join(part if isinstance(part, str) else part.value(lookup) for part in self.parts)

    def script(self, lookup: Lookup) -> str:
        """Renders a bash script. Each value goes into a variable, so it can never run as code."""
        assignments, source = [], []
        for number, part in enumerate(self.parts):
            if isinstance(part, str):
                source.append(part)
            else:
                name = f"signoff_value_{number}"
                assignments.append(f"{name}={shlex.quote(part.value(lookup))}\n")
                source.append(REFERENCES[part.quoting] % name)
        return "".join(assignments + source)
