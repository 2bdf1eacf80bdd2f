"""Reads a JUnit report."""

from defusedxml.ElementTree import ParseError, fromstring
from pydantic import BaseModel

FAILURES_MAX = 100


class FailedTest(BaseModel):
    name: str
    message: str


class Tests(BaseModel):
    passed: int = 0
    failed: int = 0
    skipped: int = 0
    failures: list[FailedTest] = []


def read_junit(body: bytes) -> Tests | None:
    """Reads a report, or returns `None` if the body is not one.

    The cases are counted here, since a suite's own totals are often missing or wrong.
    """
    try:
        root = fromstring(body)
    except (ParseError, ValueError, LookupError):
        return None
    if root.tag not in ("testsuite", "testsuites"):
        return None
    tests = Tests()
    for case in root.iter("testcase"):
        faults = [*case.findall("failure"), *case.findall("error")]
        if not faults:
            tests.skipped += case.find("skipped") is not None
            tests.passed += case.find("skipped") is None
            continue
        tests.failed += 1
        if tests.failed <= FAILURES_MAX:
            name = ".".join(filter(None, (case.get("classname"), case.get("name"))))
            message = faults[0].get("message") or faults[0].text or ""
            tests.failures.append(FailedTest(name=name[:300], message=message[:1000]))
    return tests
