"""Time and memory of the import commands, each run as a process on a fresh SQLite database.

python benchmarks/imports.py --rows 10000 200000
"""

import argparse
import os
import random
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def write_files(folder: Path, rows: int) -> None:
    """Synthetic people with every column of the example roster, and one DLI response each."""
    draw = random.Random(rows)
    roster = ["external_id,email,name,timezone,start_date,age,gender,consented_on,consent_share"]
    responses = ["external_id,wave,occurrence,submitted_at," + ",".join(f"q{n}" for n in range(1, 11))]
    for n in range(rows):
        day = f"2026-01-{draw.randint(10, 28)}"
        roster.append(
            f"{n:07},p{n}@example.org,Synthetic {n},Europe/Berlin,{day},{draw.randint(18, 80)},woman,{day},yes"
        )
        when = f"{day}T{draw.randint(10, 23)}:{draw.randint(10, 59)}:{draw.randint(10, 59)}Z"
        responses.append(f"{n:07},monthly,1,{when}," + ",".join(draw.choices("01234", k=10)))
    (folder / "roster.csv").write_text("\n".join(roster))
    (folder / "responses.csv").write_text("\n".join(responses))
    with (folder / "too-long.csv").open("w") as file:
        file.writelines("1234567\n" * 10_000 for _ in range(1_000))


def measure(name: str, folder: Path, *arguments: object, refused: bool = False) -> None:
    environment = {
        key: value for key, value in os.environ.items() if key not in ("DATABASE_URL", "REDIS_URL")
    }
    started = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, ROOT / "manage.py", *map(str, arguments)],
        env=environment | {"COHORTWELL_DATA_DIR": str(folder / "data")},
        stdout=subprocess.DEVNULL,
    )
    _, status, usage = os.wait4(process.pid, 0)
    if bool(status) != refused:
        raise SystemExit(f"{name} ended with status {status}.")
    cpu, wall = usage.ru_utime + usage.ru_stime, time.perf_counter() - started
    print(f"  {name}: {cpu:.1f} s of CPU, {wall:.1f} s in all, {usage.ru_maxrss / 1024:.0f} MB", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[10_000])
    for rows in parser.parse_args().rows:
        print(f"{rows:,} rows")
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            with ProcessPoolExecutor(1) as elsewhere:  # a child's peak memory starts from its parent's
                elsewhere.submit(write_files, folder, rows).result()
            roster = ["import_participants", "worklife", folder / "roster.csv"]
            responses = ["import_responses", "worklife", "dli", folder / "responses.csv"]
            measure("create the database", folder, "load_study", ROOT / "examples" / "study.yaml")
            measure("start-up (three rows)", folder, *roster[:2], ROOT / "examples" / "roster.csv")
            measure("roster", folder, *roster)
            measure("roster again", folder, *roster)
            measure("responses", folder, *responses)
            measure("responses again", folder, *responses)
            measure("refuse 10 million rows", folder, *roster[:2], folder / "too-long.csv", refused=True)


if __name__ == "__main__":
    main()
