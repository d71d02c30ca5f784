"""Importing a roster, beside django-import-export's defaults, and then its responses. Each run has a new database."""

import random
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks.figures import Figure, medians
from benchmarks.rig import ROOT, Rig


def write_roster(path: Path, rows: int) -> None:
    """Synthetic people, with every column of the example roster."""
    draw = random.Random(rows)
    with path.open("w") as file:
        file.write("external_id,email,name,timezone,start_date,age,gender,consented_on,consent_share\n")
        for n in range(rows):
            day, age = f"2026-01-{draw.randint(10, 28)}", draw.randint(18, 80)
            file.write(f"{n:07},p{n}@example.org,Synthetic {n},Europe/Berlin,{day},{age},woman,{day},yes\n")


def write_responses(path: Path, rows: int) -> None:
    """One DLI for each person of the roster."""
    draw = random.Random(rows)
    with path.open("w") as file:
        file.write(
            "external_id,wave,occurrence,submitted_at," + ",".join(f"q{n}" for n in range(1, 11)) + "\n"
        )
        for n in range(rows):
            when = f"2026-01-29T{draw.randint(10, 23)}:{draw.randint(10, 59)}:{draw.randint(10, 59)}Z"
            file.write(f"{n:07},monthly,1,{when},{','.join(draw.choices('01234', k=10))}\n")


def measure(rig: Rig) -> Iterator[Figure]:
    roster, count = rig.folder / "roster.csv", rig.sized(10_000)
    write_roster(roster, count)

    sites = []

    def ours() -> float:
        sites.append(site := rig.ours())
        site.command("load_study", ROOT / "examples" / "study.yaml")
        return count / site.call("benchmarks.inside.probes:import_people", str(roster), count)

    def theirs() -> float:
        return count / rig.peers().call("benchmarks.peers.lab.work:import_people", str(roster), count)

    rates = medians(rig.runs, {"ours": ours} | ({"theirs": theirs} if rig.server else {}))
    yield Figure(
        f"Import {count:,} people",
        rates["ours"],
        "/s",
        "django-import-export",
        rates.get("theirs"),
        at_least=5,
    )

    write_responses(responses := rig.folder / "responses.csv", count)
    costs = [site.command("import_responses", "worklife", "dli", responses) for site in sites]
    yield Figure(f"Import {count:,} responses", median(cost.seconds for cost in costs), "s")
    yield Figure(f"Import {count:,} responses, memory", max(cost.megabytes for cost in costs), "MB")
