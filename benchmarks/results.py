"""Time of the dashboard, and time and memory of norms, as a study grows.

Run with `python -m benchmarks.results [PEOPLE...]`; the default is 1000 and 100000, with ten responses each.
It uses a scratch database on the server that DATABASE_URL names, or SQLite. Exits non-zero when the largest
study's dashboard takes over 5 times as long as the smallest's or more queries, or its norms twice the memory.
"""

import os
import random
import statistics
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import django
from django.db import connection
from django.db.models import F
from django.test.utils import CaptureQueriesContext, setup_test_environment

OCCURRENCES = 10


@dataclass(frozen=True)
class Figures:
    visit_ms: float
    queries: int
    count_s: float
    norms_s: float
    norms_mb: float


def filled_study(size: int) -> Any:
    """Rows are written directly, since checking a million responses would take longer than all the rest."""
    from surveys.models import Response
    from tests.support import make
    from tests.support.answers import ask, dli, people

    study, draw, version = make.study(synthetic=True), random.Random(1), make.version()
    wave = make.wave(study, every="1 month", times=OCCURRENCES)
    cohorts = [study.cohorts.create(slug=slug, title=slug) for slug in ("a", "b")]
    for batch, start in enumerate(range(0, size, 500)):
        group = people(study, min(500, size - start), cohort=cohorts[batch % 2])
        for occurrence in range(1, OCCURRENCES + 1):
            Response.objects.bulk_create(
                Response(
                    study=study,
                    participant=window.participant,
                    consent_version_id=window.participant.consent_id,
                    assignment=window,
                    instrument_id=version.instrument_id,
                    version=version,
                    answers=dli(total := draw.randint(1, 39)),
                    scores={"total": total},
                    started_at=window.opens_at,
                    submitted_at=window.opens_at + timedelta(minutes=2),
                )
                for window in ask(group, wave, occurrence)
            )
    wave.assignments.update(completed_at=F("closes_at"))
    with connection.cursor() as cursor:
        cursor.execute("ANALYZE")
    return study


def measure(size: int) -> Figures:
    from reports.dashboard.summary import count_study
    from reports.norms import recompute_norms
    from tests.support import make

    study = filled_study(size)

    def seconds(work: Callable[[], object]) -> float:
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    count_s = seconds(lambda: count_study(study, size * (1 + 2 * OCCURRENCES)))
    client = make.signed_in(make.member(study))
    assert "Retention" in client.get("/admin/").text
    with CaptureQueriesContext(connection) as captured:
        client.get("/admin/")
    queries = len(captured)
    visit = statistics.median(seconds(lambda: client.get("/admin/")) for _ in range(15))
    norms_s = seconds(lambda: recompute_norms(study))
    tracemalloc.start()
    recompute_norms(study)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return Figures(1000 * visit, queries, count_s, norms_s, peak / 1e6)


def main(sizes: list[int]) -> bool:
    import reports.dashboard.scores  # noqa: F401  (so that no size pays for the import)

    setup_test_environment()
    original = connection.settings_dict["NAME"]
    connection.creation.create_test_db(verbosity=0, autoclobber=True, serialize=False)
    try:
        print("people  dashboard ms  queries  recount s  norms s  norms MB (Python's peak)")
        results = []
        for size in sizes:
            results.append(found := measure(size))
            print(
                f"{size:>6}  {found.visit_ms:>12.0f}  {found.queries:>7}  {found.count_s:>9.1f}  "
                f"{found.norms_s:>7.2f}  {found.norms_mb:>8.1f}"
            )
    finally:
        connection.creation.destroy_test_db(original, verbosity=0)
    small, large = results[0], results[-1]
    return (
        large.visit_ms <= 5 * small.visit_ms
        and large.queries <= small.queries
        and large.norms_mb <= 2 * small.norms_mb
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(DJANGO_SETTINGS_MODULE="tests.settings", COHORTWELL_DATA_DIR=folder)
        django.setup()
        sys.exit(not main(sorted(map(int, sys.argv[1:] or ["1000", "100000"]))))
