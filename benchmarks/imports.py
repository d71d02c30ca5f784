"""Importing a roster, beside django-import-export's defaults. Each run has a new database."""

import random
from collections.abc import Iterator
from pathlib import Path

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


def measure(rig: Rig) -> Iterator[Figure]:
    roster, count = rig.folder / "roster.csv", rig.sized(10_000)
    write_roster(roster, count)

    def ours() -> float:
        site = rig.ours()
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
