import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import surveys.models.experiments


class Migration(migrations.Migration):
    dependencies = [
        ("surveys", "0005_alter_assignment_closes_at_and_more"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Allocation",
            fields=[
                (
                    "assignment",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="allocation",
                        serialize=False,
                        to="surveys.assignment",
                    ),
                ),
                ("order", models.PositiveSmallIntegerField()),
                ("seed", models.CharField(default=surveys.models.experiments.new_secret, max_length=40)),
                ("active_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
        migrations.CreateModel(
            name="Materials",
            fields=[
                (
                    "wave",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="materials",
                        serialize=False,
                        to="surveys.wave",
                    ),
                ),
                ("documents", models.JSONField()),
                ("sha256", models.CharField(max_length=64)),
            ],
            options={
                "verbose_name_plural": "materials",
            },
        ),
        migrations.CreateModel(
            name="Block",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.PositiveSmallIntegerField()),
                ("cell", models.PositiveSmallIntegerField(null=True)),
                (
                    "blind_key",
                    models.CharField(
                        default=surveys.models.experiments.new_secret, max_length=24, unique=True
                    ),
                ),
                ("script", models.JSONField(null=True)),
                ("steps", models.JSONField(default=list)),
                ("synthesis", models.TextField(blank=True)),
                ("measures", models.JSONField(default=dict)),
                ("started_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("stepped_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("task_ended_at", models.DateTimeField(null=True)),
                ("measured_at", models.DateTimeField(null=True)),
                (
                    "allocation",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="blocks",
                        to="surveys.allocation",
                    ),
                ),
            ],
            options={
                "ordering": ["number"],
            },
        ),
        migrations.CreateModel(
            name="OutsideMeasure",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=27)),
                ("value", models.FloatField()),
                (
                    "block",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="outside",
                        to="surveys.block",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Preregistration",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("protocol", models.JSONField()),
                ("text", models.TextField()),
                ("sha256", models.CharField(max_length=64)),
                ("people_before", models.PositiveIntegerField()),
                ("frozen_at", models.DateTimeField()),
                (
                    "frozen_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "wave",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="preregistration",
                        to="surveys.wave",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Deviation",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("change", models.TextField()),
                ("reason", models.TextField(blank=True)),
                ("protocol", models.JSONField()),
                ("people_before", models.PositiveIntegerField()),
                ("made_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "made_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "preregistration",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="deviations",
                        to="surveys.preregistration",
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.CreateModel(
            name="SynthesisRating",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("rater", models.CharField(max_length=30)),
                ("score", models.PositiveSmallIntegerField()),
                (
                    "block",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="ratings",
                        to="surveys.block",
                    ),
                ),
            ],
        ),
        migrations.AddConstraint(
            model_name="block",
            constraint=models.UniqueConstraint(fields=("allocation", "number"), name="block_once"),
        ),
        migrations.AddConstraint(
            model_name="outsidemeasure",
            constraint=models.UniqueConstraint(fields=("block", "name"), name="outside_measure_once"),
        ),
        migrations.AddConstraint(
            model_name="synthesisrating",
            constraint=models.UniqueConstraint(fields=("block", "rater"), name="synthesis_rated_once"),
        ),
    ]
