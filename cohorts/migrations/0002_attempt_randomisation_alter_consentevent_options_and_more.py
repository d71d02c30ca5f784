import django.core.validators
import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

import cohorts.models.joining


class Migration(migrations.Migration):
    dependencies = [
        ("cohorts", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Attempt",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("digest", models.CharField(db_index=True, max_length=64)),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
        migrations.CreateModel(
            name="Randomisation",
            fields=[
                (
                    "study",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="randomisation",
                        serialize=False,
                        to="cohorts.study",
                    ),
                ),
                ("is_on", models.BooleanField(default=True)),
                ("ratio", models.JSONField(default=dict)),
                ("block_size", models.PositiveSmallIntegerField(default=4)),
                ("stratify_by", models.CharField(blank=True, max_length=64)),
                ("seed", models.CharField(default=cohorts.models.joining.new_secret, max_length=100)),
                ("drawn", models.JSONField(default=dict)),
            ],
        ),
        migrations.AlterModelOptions(
            name="consentevent",
            options={"ordering": ["at", "pk"]},
        ),
        migrations.AddField(
            model_name="consentevent",
            name="on_withdrawal",
            field=models.CharField(
                blank=True,
                choices=[
                    ("keep", "Keep the answers given so far, unless the person asks for erasure"),
                    ("erase", "Erase the answers too"),
                ],
                max_length=10,
            ),
        ),
        migrations.AddField(
            model_name="consentevent",
            name="retention",
            field=models.TextField(blank=True),
        ),
        migrations.AddField(
            model_name="consentevent",
            name="translation",
            field=models.CharField(blank=True, max_length=20),
        ),
        migrations.AddField(
            model_name="participant",
            name="allocation",
            field=models.PositiveIntegerField(editable=False, null=True),
        ),
        migrations.AlterField(
            model_name="consentevent",
            name="kind",
            field=models.CharField(
                choices=[
                    ("given", "Consented"),
                    ("declined", "Declined"),
                    ("changed", "Changed options"),
                    ("noted", "Read a minor amendment"),
                    ("withdrawn", "Withdrew"),
                    ("erased", "Data erased"),
                ],
                max_length=12,
            ),
        ),
        migrations.AlterField(
            model_name="consentevent",
            name="method",
            field=models.CharField(
                choices=[
                    ("portal", "In the portal"),
                    ("paper", "On paper"),
                    ("imported", "Taken elsewhere"),
                    ("team", "Through the study team"),
                ],
                default="portal",
                max_length=12,
            ),
        ),
        migrations.CreateModel(
            name="EmailRequest",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("email", models.EmailField(max_length=254)),
                ("details", models.JSONField(default=dict)),
                ("nonce", models.CharField(default=cohorts.models.joining.new_secret, max_length=20)),
                ("token_hash", models.CharField(max_length=64, unique=True)),
                ("expires_at", models.DateTimeField(db_index=True)),
                (
                    "participant",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="email_requests",
                        to="cohorts.participant",
                    ),
                ),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="cohorts.study"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="ErasureMark",
            fields=[
                ("digest", models.CharField(max_length=64, primary_key=True, serialize=False)),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="cohorts.study"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Joining",
            fields=[
                (
                    "study",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="joining",
                        serialize=False,
                        to="cohorts.study",
                    ),
                ),
                ("is_open", models.BooleanField(default=False, verbose_name="the public join link is open")),
                (
                    "cap",
                    models.PositiveIntegerField(
                        blank=True,
                        help_text="Joining stops while the study has this many active participants. Leave it empty for no cap.",
                        null=True,
                        validators=[django.core.validators.MinValueValidator(1)],
                    ),
                ),
                ("asks_name", models.BooleanField(default=False, verbose_name="ask for a name")),
                (
                    "hourly_limit",
                    models.PositiveIntegerField(
                        default=60,
                        help_text="Raise it if a whole class will join from one campus network.",
                        validators=[django.core.validators.MinValueValidator(1)],
                        verbose_name="attempts per hour from one network address",
                    ),
                ),
                ("eligibility", models.JSONField(blank=True, default=list)),
                (
                    "prolific",
                    models.CharField(
                        choices=[
                            ("off", "Off"),
                            ("open", "New and returning people"),
                            ("returning", "Only people who are already in the study"),
                        ],
                        default="off",
                        max_length=10,
                        verbose_name="arrivals from Prolific",
                    ),
                ),
                (
                    "prolific_key",
                    models.CharField(
                        default=cohorts.models.joining.new_secret, editable=False, max_length=20
                    ),
                ),
                ("completion_codes", models.JSONField(blank=True, default=dict)),
                (
                    "cohort",
                    models.ForeignKey(
                        blank=True,
                        help_text="Where people who join are put. Leave it empty to randomise them or to assign them later.",
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="cohorts.cohort",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "joining",
            },
        ),
    ]
