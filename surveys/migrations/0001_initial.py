import django.core.validators
import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import cohorts.locales
import cohorts.tokens
import surveys.models.experiments


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("cohorts", "0001_initial"),
        ("instruments", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Assignment",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("occurrence", models.PositiveIntegerField(default=1)),
                ("opens_at", models.DateTimeField(verbose_name="opens")),
                ("closes_at", models.DateTimeField(verbose_name="closes")),
                ("completed_at", models.DateTimeField(blank=True, null=True, verbose_name="answered")),
                ("mail_due_at", models.DateTimeField(editable=False, null=True)),
                ("mail_count", models.PositiveSmallIntegerField(default=0, editable=False)),
                ("is_invited", models.BooleanField(default=False, editable=False)),
                (
                    "participant",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="assignments",
                        to="cohorts.participant",
                    ),
                ),
            ],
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
            ],
            options={
                "ordering": ["number"],
            },
        ),
        migrations.CreateModel(
            name="Heartbeat",
            fields=[
                ("name", models.CharField(max_length=40, primary_key=True, serialize=False)),
                ("beat_at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="MailServer",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("problem", models.CharField(blank=True, max_length=300)),
                ("problem_since", models.DateTimeField(null=True)),
                ("paused_until", models.DateTimeField(null=True)),
                ("recent", models.JSONField(default=dict)),
            ],
        ),
        migrations.CreateModel(
            name="Wave",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("title", models.CharField(help_text="Participants see this.", max_length=200)),
                (
                    "key",
                    models.CharField(
                        help_text="Names the wave in data sets and imports.",
                        max_length=50,
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\A[a-z0-9][a-z0-9_-]*\\Z",
                                "Use lower-case letters, digits, hyphens and underscores, such as sleep-2027.",
                            )
                        ],
                        verbose_name="short name",
                    ),
                ),
                ("start", models.CharField(default="0 days", max_length=40)),
                ("every", models.CharField(blank=True, max_length=40)),
                ("times", models.PositiveIntegerField(default=1)),
                ("at", models.JSONField(blank=True, default=list)),
                ("open_for", models.CharField(default="7 days", max_length=40)),
                ("reminders", models.JSONField(blank=True, default=list)),
                (
                    "feedback",
                    models.BooleanField(
                        default=False, help_text="Show people their scores when they finish."
                    ),
                ),
                (
                    "stopped",
                    models.BooleanField(
                        default=False, help_text="Open no more windows. Those that are open now stay open."
                    ),
                ),
                ("design", models.JSONField(blank=True, null=True)),
                (
                    "after",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.RESTRICT,
                        related_name="followers",
                        to="surveys.wave",
                    ),
                ),
                (
                    "cohorts",
                    models.ManyToManyField(
                        blank=True,
                        help_text="Tick none to ask everyone.",
                        related_name="waves",
                        to="cohorts.cohort",
                    ),
                ),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="waves", to="cohorts.study"
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.CreateModel(
            name="PlanBasis",
            fields=[
                (
                    "study",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="cohorts.study",
                    ),
                ),
                ("digest", models.CharField(max_length=64)),
            ],
        ),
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
            name="AccessLink",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("token_hash", models.CharField(max_length=64, unique=True)),
                (
                    "scope",
                    models.CharField(
                        choices=[
                            ("full", "Answer, see past results and use their rights"),
                            ("survey", "Answer only"),
                            ("unsubscribe", "Stop mail only"),
                        ],
                        default="full",
                        max_length=12,
                    ),
                ),
                ("expires_at", models.DateTimeField()),
                (
                    "participant",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="links",
                        to="cohorts.participant",
                    ),
                ),
                (
                    "assignment",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="surveys.assignment",
                    ),
                ),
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
        migrations.AddField(
            model_name="assignment",
            name="wave",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="assignments", to="surveys.wave"
            ),
        ),
        migrations.CreateModel(
            name="Message",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.CharField(default=cohorts.tokens.new_token, max_length=100, unique=True)),
                ("kind", models.CharField(default="invitation", max_length=40)),
                (
                    "origin",
                    models.CharField(
                        choices=[
                            ("schedule", "The wave's schedule"),
                            ("team", "The team"),
                            ("request", "The person asked for it"),
                        ],
                        default="schedule",
                        max_length=10,
                    ),
                ),
                ("to", models.EmailField(blank=True, max_length=254)),
                ("subject", models.TextField(blank=True)),
                ("body", models.TextField(blank=True)),
                ("params", models.JSONField(default=dict)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("queued", "Queued"),
                            ("held", "Held"),
                            ("sent", "Sent"),
                            ("failed", "Failed"),
                            ("dropped", "Not needed"),
                        ],
                        default="queued",
                        max_length=10,
                    ),
                ),
                ("cause", models.CharField(blank=True, max_length=300)),
                ("scheduled_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("due_at", models.DateTimeField(null=True)),
                ("claim", models.CharField(blank=True, max_length=40)),
                ("attempts", models.PositiveSmallIntegerField(default=0)),
                ("unconfirmed", models.PositiveSmallIntegerField(default=0)),
                ("sent_at", models.DateTimeField(null=True)),
                (
                    "assignment",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="messages",
                        to="surveys.assignment",
                    ),
                ),
                (
                    "participant",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="messages",
                        to="cohorts.participant",
                    ),
                ),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="messages",
                        to="cohorts.study",
                    ),
                ),
            ],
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
            name="Response",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("block", models.PositiveSmallIntegerField(default=0)),
                ("answers", models.JSONField(default=dict)),
                ("missing", models.JSONField(default=dict)),
                ("scores", models.JSONField(default=dict)),
                ("comments", models.JSONField(default=dict)),
                ("screens_passed", models.PositiveSmallIntegerField(default=0)),
                ("seed", models.PositiveIntegerField(default=0)),
                ("order", models.JSONField(default=dict)),
                ("language", models.CharField(blank=True, max_length=20)),
                ("norm_sets", models.JSONField(default=dict)),
                (
                    "source",
                    models.CharField(
                        choices=[("portal", "Portal"), ("import", "Imported"), ("simulation", "Synthetic")],
                        default="portal",
                        max_length=12,
                    ),
                ),
                ("source_values", models.JSONField(default=dict)),
                ("excluded_at", models.DateTimeField(blank=True, null=True)),
                ("exclusion_reason", models.CharField(blank=True, max_length=500)),
                ("started_at", models.DateTimeField(null=True)),
                ("submitted_at", models.DateTimeField(null=True)),
                ("updated_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "assignment",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.RESTRICT,
                        related_name="responses",
                        to="surveys.assignment",
                    ),
                ),
                (
                    "consent_version",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="responses",
                        to="cohorts.consentversion",
                    ),
                ),
                (
                    "instrument",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="responses",
                        to="instruments.instrument",
                    ),
                ),
                (
                    "participant",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="responses",
                        to="cohorts.participant",
                    ),
                ),
                (
                    "study",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="responses",
                        to="cohorts.study",
                    ),
                ),
                (
                    "version",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="responses",
                        to="instruments.instrumentversion",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="ResponseRevision",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("changed", models.JSONField()),
                ("answers", models.JSONField()),
                ("missing", models.JSONField()),
                ("scores", models.JSONField()),
                ("reason", models.CharField(max_length=500)),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "response",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="revisions",
                        to="surveys.response",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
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
        migrations.CreateModel(
            name="WaveInstrument",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("position", models.PositiveSmallIntegerField(default=0)),
                (
                    "version",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.RESTRICT,
                        related_name="wave_uses",
                        to="instruments.instrumentversion",
                    ),
                ),
                (
                    "wave",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="instruments",
                        to="surveys.wave",
                    ),
                ),
            ],
            options={
                "ordering": ["position", "pk"],
            },
        ),
        migrations.AddField(
            model_name="block",
            name="allocation",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="blocks",
                to="surveys.allocation",
            ),
        ),
        migrations.CreateModel(
            name="MailText",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[("invitation", "Invitation"), ("reminder", "Reminder")],
                        default="invitation",
                        max_length=40,
                    ),
                ),
                (
                    "language",
                    models.CharField(
                        default="en",
                        help_text="A code such as en, de or pt-br.",
                        max_length=20,
                        validators=[cohorts.locales.validate_language],
                    ),
                ),
                ("subject", models.CharField(max_length=200)),
                ("body", models.TextField(max_length=10000, verbose_name="text")),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="mail_texts",
                        to="cohorts.study",
                    ),
                ),
            ],
            options={
                "ordering": ["language", "kind"],
                "constraints": [
                    models.UniqueConstraint(fields=("study", "kind", "language"), name="mail_text_once")
                ],
            },
        ),
        migrations.AddConstraint(
            model_name="wave",
            constraint=models.UniqueConstraint(
                fields=("study", "key"),
                name="wave_key_per_study",
                violation_error_message="Another wave of this study has that short name.",
            ),
        ),
        migrations.AddIndex(
            model_name="assignment",
            index=models.Index(
                condition=models.Q(("mail_due_at__isnull", False)),
                fields=["mail_due_at"],
                name="assignment_mail_due",
            ),
        ),
        migrations.AddConstraint(
            model_name="assignment",
            constraint=models.UniqueConstraint(
                fields=("participant", "wave", "occurrence"), name="assignment_once"
            ),
        ),
        migrations.AddIndex(
            model_name="message",
            index=models.Index(
                condition=models.Q(("due_at__isnull", False)), fields=["due_at"], name="message_due"
            ),
        ),
        migrations.AddIndex(
            model_name="message",
            index=models.Index(
                condition=models.Q(("state", "failed")), fields=["study"], name="message_failed"
            ),
        ),
        migrations.AddConstraint(
            model_name="outsidemeasure",
            constraint=models.UniqueConstraint(fields=("block", "name"), name="outside_measure_once"),
        ),
        migrations.AddIndex(
            model_name="response",
            index=models.Index(
                condition=models.Q(("excluded_at__isnull", False)),
                fields=["study", "instrument"],
                name="response_excluded",
            ),
        ),
        migrations.AddIndex(
            model_name="response",
            index=models.Index(fields=["study", "instrument", "id"], name="response_table"),
        ),
        migrations.AddIndex(
            model_name="response",
            index=models.Index(
                condition=models.Q(("submitted_at__isnull", False)),
                fields=["study", "updated_at"],
                name="response_changes",
            ),
        ),
        migrations.AddConstraint(
            model_name="response",
            constraint=models.UniqueConstraint(
                fields=("assignment", "instrument", "block"), name="response_once"
            ),
        ),
        migrations.AddConstraint(
            model_name="synthesisrating",
            constraint=models.UniqueConstraint(fields=("block", "rater"), name="synthesis_rated_once"),
        ),
        migrations.AddConstraint(
            model_name="block",
            constraint=models.UniqueConstraint(fields=("allocation", "number"), name="block_once"),
        ),
    ]
