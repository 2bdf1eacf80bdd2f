"""What an agent concludes: its structured result, or its verdict as a judge."""

import json
import operator
import re
from collections.abc import Callable
from typing import Any, Literal

from pydantic import JsonValue

from domain.values import Value, shorten

OUTPUT_BLOCK = re.compile(r"^ *```json +(?:signoff|maister):output\s*?\n", re.M)
FENCE_END = re.compile(r"^ *```", re.M)
VERDICT_KEY = re.compile(r'"verdict"\s*:')
PASSING = ("pass", "passed", "approve", "approved", "ok", "success")
OPENINGS_TRIED = 50
Comparison = Literal[">=", "<=", "==", "!=", ">", "<"]
COMPARISONS: dict[Comparison, Callable[[Any, Any], bool]] = {
    ">=": operator.ge,
    "<=": operator.le,
    "==": operator.eq,
    "!=": operator.ne,
    ">": operator.gt,
    "<": operator.lt,
}


class Verdict(Value):
    verdict: str = "fail"
    confidence: float = 0
    reasons: tuple[str, ...] = ()

    @property
    def passed(self) -> bool:
        return self.verdict in PASSING

    @property
    def words(self) -> str:
        reasons = (f"- {reason}" for reason in self.reasons)
        heading = f"Verdict: {self.verdict}, with confidence {self.confidence:g}"
        return "\n".join([heading, *reasons])


class Condition(Value):
    subject: Literal["verdict", "confidence"]
    comparison: Comparison
    value: str | float


class Case(Value):
    conditions: tuple[Condition, ...]
    outcome: str

    def holds(self, verdict: Verdict, *, leads_onward: bool) -> bool:
        """Returns whether a verdict meets all the conditions of this case.

        A case that only asks for high confidence never lets a failing verdict lead onward, since
        that judge is sure that the work is bad.
        """
        trusts = all(c.subject == "confidence" and ">" in c.comparison for c in self.conditions)
        if trusts and leads_onward and verdict.verdict == "fail":
            return False
        return all(
            COMPARISONS[c.comparison](getattr(verdict, c.subject), c.value) for c in self.conditions
        )


def output_block(text: str) -> str | None:
    """Returns the content of the last `signoff:output` block in an agent's reply."""
    if not (starts := list(OUTPUT_BLOCK.finditer(text))):
        return None
    return FENCE_END.split(text[starts[-1].end() :], maxsplit=1)[0]


def read_json(text: str) -> JsonValue:
    """Parses JSON. Raises ValueError for anything that could not be stored again, such as NaN."""
    try:
        value: JsonValue = json.loads(text)
        json.dumps(value, allow_nan=False, ensure_ascii=False).encode()
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    return value


def read_verdict(text: str, confidence_min: float) -> Verdict:
    """Reads a judge's verdict from its reply.

    A verdict that is unreadable, out of range or not confident enough counts as a failure.
    """
    said = _last_verdict(output_block(text) or text)
    word, confidence, reasons = (said.get(key) for key in ("verdict", "confidence", "reasons"))
    if not isinstance(word, str):
        return Verdict(reasons=("The judge gave no verdict that can be read.",))
    if type(confidence) not in (int, float) or not 0 <= confidence <= 1:  # type: ignore[operator]
        return Verdict(reasons=("The judge's confidence is not a number from 0 to 1.",))
    listed = reasons if isinstance(reasons, list) else [reasons] * bool(reasons)
    kept = tuple(shorten(_storable(each), 400) for each in listed[:10])
    word = shorten(_storable(word).lower(), 40)
    verdict = Verdict(verdict=word, confidence=confidence, reasons=kept)
    if verdict.passed and verdict.confidence < confidence_min:
        doubt = f"Its confidence of {verdict.confidence:g} is under the {confidence_min:g} needed."
        return Verdict(reasons=(doubt, *kept))
    return verdict


def _last_verdict(text: str) -> dict[str, Any]:
    """Returns the JSON object around the last `"verdict":` key.

    If that object is broken the result is empty, and an earlier verdict is never used in its place.
    """
    if not (keys := list(VERDICT_KEY.finditer(text))):
        return {}
    key = start = keys[-1].start()
    for _ in range(OPENINGS_TRIED):
        if (start := text.rfind("{", 0, start)) < 0:
            break
        try:
            found, end = json.JSONDecoder().raw_decode(text, start)
        except (ValueError, RecursionError):
            continue
        if end > key:
            return dict(found)
    return {}


def _storable(value: object) -> str:
    return str(value).encode(errors="replace").decode().replace("\0", "")
