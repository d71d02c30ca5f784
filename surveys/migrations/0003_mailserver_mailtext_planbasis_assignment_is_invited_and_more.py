import django.core.validators
import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

import cohorts.locales
import cohorts.tokens


class Migration(migrations.Migration):
    dependencies = [
        ("cohorts", "0001_initial"),
        ("surveys", "0002_response_comments_response_screens_passed"),
    ]

    operations = [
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
            ],
            options={
                "ordering": ["language", "kind"],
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
        migrations.AddField(
            model_name="assignment",
            name="is_invited",
            field=models.BooleanField(default=False, editable=False),
        ),
        migrations.AddField(
            model_name="assignment",
            name="mail_count",
            field=models.PositiveSmallIntegerField(default=0, editable=False),
        ),
        migrations.AddField(
            model_name="assignment",
            name="mail_due_at",
            field=models.DateTimeField(editable=False, null=True),
        ),
        migrations.AddField(
            model_name="message",
            name="assignment",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="messages",
                to="surveys.assignment",
            ),
        ),
        migrations.AddField(
            model_name="message",
            name="attempts",
            field=models.PositiveSmallIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="message",
            name="body",
            field=models.TextField(blank=True),
        ),
        migrations.AddField(
            model_name="message",
            name="cause",
            field=models.CharField(blank=True, max_length=300),
        ),
        migrations.AddField(
            model_name="message",
            name="claim",
            field=models.CharField(blank=True, max_length=40),
        ),
        migrations.AddField(
            model_name="message",
            name="due_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="message",
            name="key",
            field=models.CharField(default=cohorts.tokens.new_token, max_length=100, unique=True),
        ),
        migrations.AddField(
            model_name="message",
            name="kind",
            field=models.CharField(default="invitation", max_length=40),
        ),
        migrations.AddField(
            model_name="message",
            name="origin",
            field=models.CharField(
                choices=[
                    ("schedule", "The wave's schedule"),
                    ("team", "The team"),
                    ("request", "The person asked for it"),
                ],
                default="schedule",
                max_length=10,
            ),
        ),
        migrations.AddField(
            model_name="message",
            name="params",
            field=models.JSONField(default=dict),
        ),
        migrations.AddField(
            model_name="message",
            name="participant",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="messages",
                to="cohorts.participant",
            ),
        ),
        migrations.AddField(
            model_name="message",
            name="scheduled_at",
            field=models.DateTimeField(default=django.utils.timezone.now),
        ),
        migrations.AddField(
            model_name="message",
            name="sent_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="message",
            name="state",
            field=models.CharField(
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
        migrations.AddField(
            model_name="message",
            name="subject",
            field=models.TextField(blank=True),
        ),
        migrations.AddField(
            model_name="message",
            name="to",
            field=models.EmailField(blank=True, max_length=254),
        ),
        migrations.AddField(
            model_name="message",
            name="unconfirmed",
            field=models.PositiveSmallIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="wave",
            name="stopped",
            field=models.BooleanField(
                default=False, help_text="Open no more windows. Those that are open now stay open."
            ),
        ),
        migrations.AlterField(
            model_name="wave",
            name="cohorts",
            field=models.ManyToManyField(
                blank=True, help_text="Tick none to ask everyone.", related_name="waves", to="cohorts.cohort"
            ),
        ),
        migrations.AlterField(
            model_name="wave",
            name="feedback",
            field=models.BooleanField(default=False, help_text="Show people their scores when they finish."),
        ),
        migrations.AlterField(
            model_name="wave",
            name="key",
            field=models.CharField(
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
        migrations.AlterField(
            model_name="wave",
            name="title",
            field=models.CharField(help_text="Participants see this.", max_length=200),
        ),
        migrations.AddIndex(
            model_name="assignment",
            index=models.Index(
                condition=models.Q(("mail_due_at__isnull", False)),
                fields=["mail_due_at"],
                name="assignment_mail_due",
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
        migrations.AlterConstraint(
            model_name="wave",
            name="wave_key_per_study",
            constraint=models.UniqueConstraint(
                fields=("study", "key"),
                name="wave_key_per_study",
                violation_error_message="Another wave of this study has that short name.",
            ),
        ),
        migrations.AddField(
            model_name="mailtext",
            name="study",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="mail_texts", to="cohorts.study"
            ),
        ),
        migrations.AddConstraint(
            model_name="mailtext",
            constraint=models.UniqueConstraint(fields=("study", "kind", "language"), name="mail_text_once"),
        ),
    ]
