"""Time and memory of `export_data` and `release`, beside PostgreSQL's COPY of the same responses.

    DATABASE_URL=postgres://localhost/scratch python benchmarks/exports.py --people 10000 100000

Each size adds a synthetic study to that database, in which every person answers the DLI ten times.
"""

import argparse
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import django

ROOT = Path(__file__).resolve().parent.parent
OCCURRENCES = 10


def fill(slug: str, size: int) -> None:
    """Stores the first occurrence as the product would, and has the database copy it to the others."""
    from django.db import connection
    from django.utils import timezone

    from cohorts.consent import publish_consent
    from cohorts.enrolment import Person, enrol
    from cohorts.models import Study
    from instruments.versions import find_version
    from surveys.models import Assignment, Response
    from surveys.responses import Finished, store_responses

    draw, now = random.Random(size), timezone.now()
    study = Study.objects.create(slug=slug, title=slug, contact_email="team@example.org", synthetic=True)
    study.attributes.create(key="age", type="integer", privacy="quasi", bands=[30, 45, 60])
    study.attributes.create(key="region", privacy="quasi")
    publish_consent(
        study, {"text": "Synthetic.", "options": [{"key": "share", "purpose": "sharing", "text": "Yes"}]}
    )
    version, wave = find_version("dli", study), study.waves.create(key="monthly", title="Monthly")
    wave.instruments.create(version=version)
    roster = [
        Person(
            email=f"person{number}@example.org",
            name=f"Synthetic Person{number}",
            attributes={"age": draw.randint(18, 80), "region": f"region {int(draw.expovariate(0.05))}"},
            consented_on=now.date(),
            consent_options={"share": True},
        )
        for number in range(size)
    ]
    windows = [
        Assignment(participant=each, wave=wave, opens_at=now, closes_at=now) for each in enrol(study, roster)
    ]
    store_responses(
        (
            Finished(window, version, {f"q{item}": draw.randint(0, 4) for item in range(1, 11)}, now)
            for window in Assignment.objects.bulk_create(windows, batch_size=2000)
        ),
        source=Response.Source.SIMULATION,
    )

    def copy(model: Any, changed: dict[str, str], source: str) -> str:
        names = [field.column for field in model._meta.concrete_fields if not field.primary_key]
        cells = ", ".join(changed.get(name, f'old."{name}"') for name in names)
        listed = ", ".join(f'"{name}"' for name in names)
        return f"INSERT INTO {model._meta.db_table} ({listed}) SELECT {cells} FROM {model._meta.db_table} old {source}"

    with connection.cursor() as cursor:
        for occurrence in range(2, OCCURRENCES + 1):
            first = f"WHERE old.wave_id = {wave.pk} AND old.occurrence = 1"
            cursor.execute(copy(Assignment, {"occurrence": str(occurrence)}, first))
        later = (
            f"JOIN {Assignment._meta.db_table} later ON later.participant_id = old.participant_id "
            f"WHERE old.study_id = {study.pk} AND later.occurrence > 1 ORDER BY later.id"
        )
        cursor.execute("ANALYZE")
        cursor.execute(copy(Response, {"assignment_id": "later.id"}, later))
        cursor.execute("VACUUM ANALYZE" if connection.vendor == "postgresql" else "ANALYZE")


def plain_copy(slug: str) -> tuple[float, float]:
    from django.db import connection

    from surveys.models import Response

    query, params = Response.objects.filter(study__slug=slug).query.sql_with_params()
    started = time.perf_counter()
    with (
        tempfile.TemporaryFile() as file,
        connection.cursor() as cursor,
        cursor.copy(f"COPY ({query}) TO STDOUT (FORMAT csv)", params) as copy,
    ):
        file.writelines(copy)
    return time.perf_counter() - started, 0


def command(*arguments: str) -> tuple[float, float]:
    """Seconds from start to exit, and the process's peak memory in MB."""
    with tempfile.TemporaryDirectory() as folder:
        started = time.perf_counter()
        line = [sys.executable, str(ROOT / "manage.py"), *arguments, "--out", folder]
        _, status, usage = os.wait4(subprocess.Popen(line, stdout=subprocess.DEVNULL).pid, 0)
        if status:
            sys.exit(f"{' '.join(arguments)} failed.")
        return time.perf_counter() - started, usage.ru_maxrss / (
            1024**2 if sys.platform == "darwin" else 1024
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--people", type=int, nargs="+", default=[1_000, 10_000])
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--fill", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if not {"DATABASE_URL", "COHORTWELL_DATA_DIR"} & os.environ.keys():
        sys.exit("Name a scratch database in DATABASE_URL, or a scratch folder in COHORTWELL_DATA_DIR.")
    sys.path.insert(0, str(ROOT))
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "config.settings")
    django.setup()
    from django.db import connection

    from cohorts.models import Study

    if options.fill:
        return fill(options.fill, options.people[0])
    subprocess.run([sys.executable, ROOT / "manage.py", "migrate", "--verbosity", "0"], check=True)
    for size in options.people:
        slug = f"benchmark-{size}"
        if not Study.objects.filter(slug=slug).exists():
            # In a process of its own, since a child's peak memory counts what its parent held.
            subprocess.run([sys.executable, __file__, "--fill", slug, "--people", str(size)], check=True)
        work: dict[str, Callable[[], tuple[float, float]]] = {}
        if connection.vendor == "postgresql":
            work["COPY"] = partial(plain_copy, slug)
        work |= {name: partial(command, name, slug) for name in ("export_data", "release")}
        for name, run in work.items():
            seconds, memory = zip(*(run() for _ in range(options.runs)), strict=True)
            peak = f"{max(memory):6.0f} MB" if max(memory) else ""
            print(f"{size * OCCURRENCES:>9,} responses  {name:<12}{statistics.median(seconds):7.2f} s{peak}")


if __name__ == "__main__":
    main()
