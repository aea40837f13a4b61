"""The lines of pytest's summary that say what each channel earned."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

import pytest

EARNED = "msglife_guarantee"
"""The user property under which a test records the outcome of a send in doubt."""


def earned_guarantees(reports: Iterable[object]) -> Iterator[str]:
    suites: defaultdict[str, list[pytest.TestReport]] = defaultdict(list)
    for report in reports:
        if isinstance(report, pytest.TestReport) and (report.when == "call" or report.failed):
            suites[report.nodeid.partition("[")[0].rpartition("::")[0]].append(report)
    for suite, results in suites.items():
        properties = (pair for result in results for pair in result.user_properties)
        if outcomes := [str(value) for name, value in properties if name == EARNED]:
            yield f"{suite}: {_verdict(results, outcomes)}"


def _verdict(results: list[pytest.TestReport], outcomes: list[str]) -> str:
    from .conformance import ConformanceSuite, Guarantee

    if any(result.failed for result in results):
        return "nothing, because a check failed"
    ran = {result.nodeid.partition("[")[0].rpartition("::")[2] for result in results}
    if any(name.startswith("test_") and name not in ran for name in dir(ConformanceSuite)):
        return "not judged, because only part of the suite ran"
    return f"{Guarantee.weakest(outcomes)} ({len(outcomes)} sends in doubt)"
