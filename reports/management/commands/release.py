from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from cohorts.commands import CohortwellCommand
from reports.publishing import write_release
from reports.releases.risk import RiskReport


class Command(CohortwellCommand):
    help = "Write the public, de-identified data set. Its risk report is printed, and is not in the folder."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("study", help="The study's short name.")
        parser.add_argument("--out", required=True, type=Path, metavar="DIR", help="A new or empty folder.")
        parser.add_argument("--spss", action="store_true", help="Add SPSS copies of the data files.")
        parser.add_argument("--stata", action="store_true", help="Add Stata copies of the data files.")

    def handle(self, *args: Any, **options: Any) -> None:
        copies = [kind for flag, kind in (("spss", "sav"), ("stata", "dta")) if options[flag]]
        release = write_release(self.study(options["study"]), options["out"], copies)
        report = RiskReport.from_document(release.report)
        for warning in report.warnings:
            self.warn(f"Warning: {warning}")
        self.print_result(
            {
                "number": release.number,
                "folder": options["out"],
                "checksums": release.checksums,
                "risk_report": release.report,
            },
            "\n".join(
                [f"{release} is in {options['out']}. Read this before you publish it.", *report.lines()]
            ),
        )
