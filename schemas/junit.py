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
    """It counts the cases themselves, since a suite's own totals are often missing or wrong."""
    try:
        root = fromstring(body)
    except (ParseError, ValueError, LookupError):
        return None
    if root.tag not in ("testsuite", "testsuites"):
        return None
    tests = Tests()
    for case in root.iter("testcase"):
        faults = [*case.findall("failure"), *case.findall("error")]
        tests.failed += bool(faults)
        tests.skipped += not faults and case.find("skipped") is not None
        tests.passed += not faults and case.find("skipped") is None
        for fault in faults[:1] if tests.failed <= FAILURES_MAX else ():
            name = ".".join(filter(None, (case.get("classname"), case.get("name"))))
            tests.failures.append(
                FailedTest(
                    name=name[:300], message=(fault.get("message") or fault.text or "")[:1000]
                )
            )
    return tests
