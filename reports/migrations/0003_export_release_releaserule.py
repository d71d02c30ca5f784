import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import reports.models.stored


class Migration(migrations.Migration):
    dependencies = [
        ("cohorts", "0002_attempt_randomisation_alter_consentevent_options_and_more"),
        ("reports", "0002_storedsummary_keptresponse"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Export",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "folder_name",
                    models.CharField(
                        default=reports.models.stored.new_folder_name, editable=False, max_length=16
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "format",
                    models.CharField(
                        choices=[("csv", "CSV"), ("xlsx", "Excel"), ("sav", "SPSS"), ("dta", "Stata")],
                        default="csv",
                        max_length=4,
                    ),
                ),
                (
                    "layout",
                    models.CharField(
                        choices=[
                            ("long", "Long: one row per response"),
                            ("wide", "Wide: one row per person"),
                        ],
                        default="long",
                        max_length=4,
                    ),
                ),
                ("reasons", models.BooleanField(default=False)),
                ("erased", models.PositiveIntegerField(null=True)),
                (
                    "created_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "job",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="cohorts.job",
                    ),
                ),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="exports",
                        to="cohorts.study",
                    ),
                ),
            ],
            options={
                "ordering": ["-pk"],
            },
        ),
        migrations.CreateModel(
            name="Release",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "folder_name",
                    models.CharField(
                        default=reports.models.stored.new_folder_name, editable=False, max_length=16
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("number", models.PositiveIntegerField()),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("making", "Being made"),
                            ("refused", "Refused"),
                            ("ready", "Awaiting approval"),
                            ("approved", "Approved"),
                            ("written", "Written by the command"),
                            ("discarded", "Discarded"),
                            ("revoked", "Revoked"),
                        ],
                        default="making",
                        max_length=10,
                    ),
                ),
                ("error", models.TextField(blank=True)),
                ("recipe", models.JSONField(default=dict)),
                ("report", models.JSONField(default=dict)),
                ("checksums", models.JSONField(default=dict)),
                ("approved_at", models.DateTimeField(null=True)),
                (
                    "approved_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "created_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "job",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="cohorts.job",
                    ),
                ),
                ("members", models.ManyToManyField(related_name="releases", to="cohorts.participant")),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="releases",
                        to="cohorts.study",
                    ),
                ),
            ],
            options={
                "ordering": ["-pk"],
                "constraints": [
                    models.UniqueConstraint(fields=("study", "number"), name="release_number_per_study")
                ],
            },
        ),
        migrations.CreateModel(
            name="ReleaseRule",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("variable", models.CharField(max_length=300)),
                (
                    "privacy",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("identifier", "Identifier: names a person, never shared"),
                            ("quasi", "Quasi-identifier: could single someone out, shared in bands"),
                            ("sensitive", "Sensitive: would harm someone if it were linked to them"),
                            ("text", "Free text: never released"),
                            ("plain", "Plain: safe to release"),
                        ],
                        max_length=12,
                    ),
                ),
                ("bands", models.JSONField(default=list)),
                ("merged", models.JSONField(default=dict)),
                ("left_out", models.BooleanField(default=False)),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="release_rules",
                        to="cohorts.study",
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
                "constraints": [
                    models.UniqueConstraint(fields=("study", "variable"), name="release_rule_once")
                ],
            },
        ),
    ]
