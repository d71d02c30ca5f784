from typing import Any

from django.core.management.base import CommandParser

from cohorts.imports.command import ImportCommand
from cohorts.imports.roster import import_roster
from cohorts.spreadsheets.mapping import add_column_flag


class Command(ImportCommand):
    help = "Import a roster. It adds new people to a study, and updates those who are in it."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("study", help="the study's short name")
        self.add_file_arguments(parser)
        add_column_flag(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        dry_run = options["dry_run"]
        report = import_roster(self.study(options["study"]), options["file"], options, dry_run=dry_run)
        self.print_report(report, "participants", dry_run=dry_run)
