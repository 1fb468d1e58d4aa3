"""`./dev test`: runs Bazel's tests, pytest and the differential sample, and counts the cases."""

import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from urllib.parse import unquote, urlparse
from xml.etree import ElementTree

# How many test cases "passed", "failed" or were "skipped".
Tally = Counter[str]


def outcome(case: ElementTree.Element) -> str:
    if case.find("failure") is not None or case.find("error") is not None:
        return "failed"
    if case.find("skipped") is not None or case.get("status") == "notrun":
        return "skipped"
    return "passed"


def read_report(junit: Path) -> Tally:
    if not junit.exists():
        return Tally()
    return Tally(map(outcome, ElementTree.parse(junit).iter("testcase")))


def with_verdict(tally: Tally, succeeded: bool) -> Tally:
    """A build error or a crash fails no single case, yet must show as a failure."""
    return tally if succeeded else tally | Tally(failed=1)


def read_bazel_events(events: Path) -> Tally:
    """Follows the event log, since bazel-testlogs also holds reports of earlier runs."""
    tally = Tally()
    for event in map(json.loads, events.read_text().splitlines()):
        if result := event.get("testResult"):
            cases = Tally()
            for output in result.get("testActionOutput", []):
                if output["name"] == "test.xml":
                    cases += read_report(Path(unquote(urlparse(output["uri"]).path)))
            tally += with_verdict(cases, result["status"] == "PASSED")
    return tally


def run_bazel_tests(scratch: Path) -> Tally:
    events = scratch / "events.json"
    events.touch()
    command = ["bazel-real", "test", "--keep_going", f"--build_event_json_file={events}", "//..."]
    status = subprocess.call(command)
    return with_verdict(read_bazel_events(events), status == 0)


def run_interop_tests(python: str, scratch: Path) -> Tally:
    junit = scratch / "pytest.xml"
    status = subprocess.call(
        [python, "-m", "pytest", "-q", f"--junitxml={junit}", "tests/interop"],
        env=os.environ | {"GRAPHOPT": str(Path("bazel-bin/tools/graphopt").absolute())},
    )
    return with_verdict(read_report(junit), status == 0)


def run_differential_sample(python: str) -> Tally:
    """Counts as one test. Its own summary has the numbers of ops and cases."""
    status = subprocess.call([python, "-m", "tests.differential", "--cases=3"])
    return Tally(failed=1) if status else Tally(passed=1)


def main(peers_python: str) -> int:
    with tempfile.TemporaryDirectory() as scratch:
        tally = run_bazel_tests(Path(scratch)) + run_interop_tests(peers_python, Path(scratch))
    tally += run_differential_sample(peers_python)
    if tally["skipped"]:
        print(f"{tally['skipped']} skipped")
    print(f"{tally['passed']} passed, {tally['failed']} failed")
    return 1 if tally["failed"] else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
