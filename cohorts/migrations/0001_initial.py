import django.contrib.auth.models
import django.contrib.auth.validators
import django.core.validators
import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import cohorts.locales
import cohorts.models.joining
import cohorts.models.participants


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("auth", "0012_alter_user_first_name_max_length"),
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
            name="Cohort",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("title", models.CharField(max_length=200)),
                (
                    "slug",
                    models.CharField(
                        help_text="As written in rosters and exports.",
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
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.CreateModel(
            name="ConsentEvent",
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
                (
                    "method",
                    models.CharField(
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
                ("options", models.JSONField(default=dict)),
                ("translation", models.CharField(blank=True, max_length=20)),
                (
                    "on_withdrawal",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("keep", "Keep the answers given so far, unless the person asks for erasure"),
                            ("erase", "Erase the answers too"),
                        ],
                        max_length=10,
                    ),
                ),
                ("retention", models.TextField(blank=True)),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
            options={
                "ordering": ["at", "pk"],
            },
        ),
        migrations.CreateModel(
            name="ConsentVersion",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.PositiveIntegerField()),
                (
                    "change",
                    models.CharField(
                        choices=[
                            ("material", "Material: people must consent again"),
                            ("minor", "Minor: people are told"),
                        ],
                        default="material",
                        max_length=10,
                    ),
                ),
                ("document", models.JSONField()),
                ("sha256", models.CharField(blank=True, editable=False, max_length=64)),
                ("published_at", models.DateTimeField(editable=False, null=True)),
            ],
            options={
                "ordering": ["study", "number"],
            },
        ),
        migrations.CreateModel(
            name="Participant",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "code",
                    models.CharField(
                        default=cohorts.models.participants.new_code,
                        editable=False,
                        max_length=12,
                        unique=True,
                    ),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("active", "Active"),
                            ("declined", "Declined"),
                            ("withdrawn", "Withdrawn"),
                            ("erased", "Erased"),
                        ],
                        default="active",
                        max_length=10,
                    ),
                ),
                (
                    "source",
                    models.CharField(
                        choices=[
                            ("admin", "Added by the team"),
                            ("roster", "Roster"),
                            ("join", "Join link"),
                            ("prolific", "Prolific"),
                            ("api", "API"),
                            ("import", "Imported with responses"),
                            ("simulation", "Synthetic"),
                        ],
                        default="admin",
                        max_length=12,
                    ),
                ),
                (
                    "is_preview",
                    models.BooleanField(
                        default=False,
                        help_text="A team member who tries the study. Their answers count nowhere.",
                        verbose_name="preview",
                    ),
                ),
                (
                    "timezone",
                    models.CharField(
                        blank=True,
                        max_length=64,
                        validators=[cohorts.locales.validate_zone],
                        verbose_name="time zone",
                    ),
                ),
                (
                    "language",
                    models.CharField(
                        blank=True, max_length=20, validators=[cohorts.locales.validate_language]
                    ),
                ),
                ("start_date", models.DateField()),
                ("attributes", models.JSONField(blank=True, default=dict)),
                (
                    "seed",
                    models.PositiveIntegerField(default=cohorts.models.participants.new_seed, editable=False),
                ),
                ("allocation", models.PositiveIntegerField(editable=False, null=True)),
                ("consent_options", models.JSONField(blank=True, default=dict)),
                ("shares", models.BooleanField(default=False, verbose_name="agrees to sharing")),
                ("mail_stopped_at", models.DateTimeField(blank=True, null=True)),
                ("signed_out_at", models.DateTimeField(editable=False, null=True)),
                ("plan_due_at", models.DateTimeField(editable=False, null=True)),
                ("enrolled_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("updated_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                (
                    "cohort",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="participants",
                        to="cohorts.cohort",
                    ),
                ),
                (
                    "consent",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="cohorts.consentversion",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Study",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("title", models.CharField(help_text="Participants see this.", max_length=200)),
                (
                    "slug",
                    models.CharField(
                        help_text="Used in addresses and file names. It cannot be changed later.",
                        max_length=50,
                        unique=True,
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\A[a-z0-9][a-z0-9_-]*\\Z",
                                "Use lower-case letters, digits, hyphens and underscores, such as sleep-2027.",
                            )
                        ],
                        verbose_name="short name",
                    ),
                ),
                (
                    "description",
                    models.TextField(blank=True, help_text="Participants see this.", max_length=5000),
                ),
                (
                    "contact_email",
                    models.EmailField(
                        help_text="Where participants' questions and replies go.", max_length=254
                    ),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("draft", "Draft"),
                            ("active", "Active"),
                            ("paused", "Paused"),
                            ("closed", "Closed"),
                        ],
                        default="draft",
                        help_text="Only an active study sends mail and takes answers.",
                        max_length=10,
                    ),
                ),
                (
                    "synthetic",
                    models.BooleanField(
                        default=False,
                        help_text="A rehearsal with made-up people. It sends no mail, and every report says so.",
                    ),
                ),
                (
                    "timezone",
                    models.CharField(
                        default="UTC",
                        help_text="For people whose own zone is unknown.",
                        max_length=64,
                        validators=[cohorts.locales.validate_zone],
                        verbose_name="time zone",
                    ),
                ),
                (
                    "language",
                    models.CharField(
                        default="en",
                        help_text="For people who have not chosen one.",
                        max_length=20,
                        validators=[cohorts.locales.validate_language],
                    ),
                ),
                (
                    "quiet_from",
                    models.TimeField(blank=True, help_text="In each person's own time.", null=True),
                ),
                ("quiet_until", models.TimeField(blank=True, null=True)),
                (
                    "on_withdrawal",
                    models.CharField(
                        choices=[
                            ("keep", "Keep the answers given so far, unless the person asks for erasure"),
                            ("erase", "Erase the answers too"),
                        ],
                        default="keep",
                        max_length=10,
                        verbose_name="when someone withdraws",
                    ),
                ),
                (
                    "retention",
                    models.TextField(
                        blank=True,
                        help_text="How long data is kept. People read this before they consent.",
                        max_length=2000,
                    ),
                ),
                (
                    "release_license",
                    models.CharField(default="CC-BY-4.0", max_length=64, verbose_name="licence"),
                ),
                ("release_authors", models.JSONField(blank=True, default=list, verbose_name="authors")),
                (
                    "release_k",
                    models.PositiveSmallIntegerField(
                        default=5,
                        help_text="In a public release, at least this many people share each combination of quasi-identifiers.",
                        validators=[django.core.validators.MinValueValidator(2)],
                        verbose_name="smallest group (k)",
                    ),
                ),
                (
                    "required_consent",
                    models.PositiveIntegerField(
                        default=0,
                        editable=False,
                        help_text="The number of the newest material consent version.",
                    ),
                ),
                (
                    "status_changed_at",
                    models.DateTimeField(default=django.utils.timezone.now, editable=False),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
            ],
            options={
                "verbose_name_plural": "studies",
                "ordering": ["title", "pk"],
            },
        ),
        migrations.CreateModel(
            name="User",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("password", models.CharField(max_length=128, verbose_name="password")),
                ("last_login", models.DateTimeField(blank=True, null=True, verbose_name="last login")),
                (
                    "is_superuser",
                    models.BooleanField(
                        default=False,
                        help_text="Designates that this user has all permissions without explicitly assigning them.",
                        verbose_name="superuser status",
                    ),
                ),
                (
                    "username",
                    models.CharField(
                        error_messages={"unique": "A user with that username already exists."},
                        help_text="Required. 150 characters or fewer. Letters, digits and @/./+/-/_ only.",
                        max_length=150,
                        unique=True,
                        validators=[django.contrib.auth.validators.UnicodeUsernameValidator()],
                        verbose_name="username",
                    ),
                ),
                ("first_name", models.CharField(blank=True, max_length=150, verbose_name="first name")),
                ("last_name", models.CharField(blank=True, max_length=150, verbose_name="last name")),
                ("email", models.EmailField(blank=True, max_length=254, verbose_name="email address")),
                (
                    "is_staff",
                    models.BooleanField(
                        default=False,
                        help_text="Designates whether the user can log into this admin site.",
                        verbose_name="staff status",
                    ),
                ),
                (
                    "is_active",
                    models.BooleanField(
                        default=True,
                        help_text="Designates whether this user should be treated as active. Unselect this instead of deleting accounts.",
                        verbose_name="active",
                    ),
                ),
                (
                    "date_joined",
                    models.DateTimeField(default=django.utils.timezone.now, verbose_name="date joined"),
                ),
                (
                    "may_start_studies",
                    models.BooleanField(
                        default=True, help_text="They become the owner of each study that they start."
                    ),
                ),
                (
                    "groups",
                    models.ManyToManyField(
                        blank=True,
                        help_text="The groups this user belongs to. A user will get all permissions granted to each of their groups.",
                        related_name="user_set",
                        related_query_name="user",
                        to="auth.group",
                        verbose_name="groups",
                    ),
                ),
                (
                    "user_permissions",
                    models.ManyToManyField(
                        blank=True,
                        help_text="Specific permissions for this user.",
                        related_name="user_set",
                        related_query_name="user",
                        to="auth.permission",
                        verbose_name="user permissions",
                    ),
                ),
            ],
            options={
                "verbose_name": "account",
            },
            managers=[
                ("objects", django.contrib.auth.models.UserManager()),
            ],
        ),
        migrations.CreateModel(
            name="Signature",
            fields=[
                (
                    "event",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="signature",
                        serialize=False,
                        to="cohorts.consentevent",
                    ),
                ),
                ("name", models.CharField(max_length=200)),
            ],
        ),
        migrations.AddField(
            model_name="consentevent",
            name="recorded_by",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="consentevent",
            name="version",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="events",
                to="cohorts.consentversion",
            ),
        ),
        migrations.AddField(
            model_name="consentevent",
            name="participant",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="consent_events",
                to="cohorts.participant",
            ),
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
                ("bands", models.JSONField(default=list)),
                ("seed", models.CharField(default=cohorts.models.joining.new_secret, max_length=100)),
                ("drawn", models.JSONField(default=dict)),
            ],
        ),
        migrations.AddField(
            model_name="participant",
            name="study",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="participants", to="cohorts.study"
            ),
        ),
        migrations.CreateModel(
            name="Job",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("kind", models.CharField(max_length=40)),
                ("params", models.JSONField(default=dict)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("queued", "Waiting"),
                            ("running", "Running"),
                            ("done", "Done"),
                            ("failed", "Failed"),
                        ],
                        default="queued",
                        max_length=10,
                    ),
                ),
                ("attempts", models.PositiveSmallIntegerField(default=0)),
                ("due_at", models.DateTimeField(db_index=True, null=True)),
                ("done", models.PositiveBigIntegerField(default=0)),
                ("total", models.PositiveBigIntegerField(default=0)),
                ("step", models.CharField(blank=True, max_length=200)),
                ("result", models.JSONField(default=dict)),
                ("error", models.TextField(blank=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("finished_at", models.DateTimeField(null=True)),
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
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="jobs", to="cohorts.study"
                    ),
                ),
            ],
            options={
                "ordering": ["-pk"],
            },
        ),
        migrations.CreateModel(
            name="Invitation",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("email", models.EmailField(max_length=254)),
                (
                    "role",
                    models.CharField(
                        choices=[
                            ("owner", "Owner: everything"),
                            ("coordinator", "Coordinator: contacts and progress"),
                            ("analyst", "Analyst: coded data"),
                            ("viewer", "Viewer: aggregates"),
                        ],
                        max_length=20,
                    ),
                ),
                ("token_hash", models.CharField(max_length=64, unique=True)),
                ("expires_at", models.DateTimeField()),
                (
                    "invited_by",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="invitations",
                        to="cohorts.study",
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
        migrations.AddField(
            model_name="consentversion",
            name="study",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="consent_versions",
                to="cohorts.study",
            ),
        ),
        migrations.AddField(
            model_name="cohort",
            name="study",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="cohorts", to="cohorts.study"
            ),
        ),
        migrations.CreateModel(
            name="AuditEvent",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("at", models.DateTimeField(default=django.utils.timezone.now, verbose_name="when")),
                ("action", models.CharField(max_length=64)),
                (
                    "participant_code",
                    models.CharField(blank=True, db_index=True, max_length=12, verbose_name="participant"),
                ),
                ("subject", models.CharField(blank=True, db_index=True, max_length=100)),
                ("details", models.JSONField(default=dict)),
                (
                    "user",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "study",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="audit_events",
                        to="cohorts.study",
                    ),
                ),
            ],
            options={
                "ordering": ["-pk"],
            },
        ),
        migrations.CreateModel(
            name="Attribute",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "key",
                    models.CharField(
                        help_text="The roster's column name.",
                        max_length=64,
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\A[a-z][a-z0-9_]*\\Z",
                                "Use lower-case letters, digits and underscores, starting with a letter.",
                            )
                        ],
                    ),
                ),
                ("label", models.CharField(blank=True, max_length=200)),
                (
                    "type",
                    models.CharField(
                        choices=[
                            ("text", "Text"),
                            ("integer", "Whole number"),
                            ("decimal", "Decimal number"),
                            ("date", "Date"),
                            ("boolean", "Yes or no"),
                        ],
                        default="text",
                        max_length=10,
                    ),
                ),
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
                (
                    "bands",
                    models.JSONField(
                        blank=True,
                        default=list,
                        help_text="Where a release cuts a number into bands, such as 30, 45, 60.",
                    ),
                ),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="attributes",
                        to="cohorts.study",
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.CreateModel(
            name="Membership",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "role",
                    models.CharField(
                        choices=[
                            ("owner", "Owner: everything"),
                            ("coordinator", "Coordinator: contacts and progress"),
                            ("analyst", "Analyst: coded data"),
                            ("viewer", "Viewer: aggregates"),
                        ],
                        max_length=20,
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="memberships",
                        to="cohorts.study",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="memberships",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Contact",
            fields=[
                (
                    "participant",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="contact",
                        serialize=False,
                        to="cohorts.participant",
                    ),
                ),
                ("name", models.CharField(blank=True, max_length=200)),
                ("email", models.EmailField(blank=True, max_length=254)),
                ("external_id", models.CharField(blank=True, max_length=200, verbose_name="external ID")),
                ("bounced_at", models.DateTimeField(blank=True, null=True)),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="cohorts.study"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="FormerAddress",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("digest", models.CharField(max_length=64)),
                (
                    "participant",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="former_addresses",
                        to="cohorts.participant",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("participant", "digest"), name="former_address_once")
                ],
            },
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
        migrations.AddIndex(
            model_name="participant",
            index=models.Index(
                condition=models.Q(("plan_due_at__isnull", False)),
                fields=["plan_due_at"],
                name="participant_plan_due",
            ),
        ),
        migrations.AddConstraint(
            model_name="consentversion",
            constraint=models.UniqueConstraint(fields=("study", "number"), name="consent_number_per_study"),
        ),
        migrations.AddConstraint(
            model_name="cohort",
            constraint=models.UniqueConstraint(fields=("study", "slug"), name="cohort_slug_per_study"),
        ),
        migrations.AddConstraint(
            model_name="attribute",
            constraint=models.UniqueConstraint(fields=("study", "key"), name="attribute_key_per_study"),
        ),
        migrations.AddConstraint(
            model_name="membership",
            constraint=models.UniqueConstraint(fields=("study", "user"), name="one_role_per_study"),
        ),
        migrations.AddConstraint(
            model_name="contact",
            constraint=models.UniqueConstraint(
                condition=models.Q(("email", ""), _negated=True),
                fields=("study", "email"),
                name="email_per_study",
            ),
        ),
        migrations.AddConstraint(
            model_name="contact",
            constraint=models.UniqueConstraint(
                condition=models.Q(("external_id", ""), _negated=True),
                fields=("study", "external_id"),
                name="external_id_per_study",
            ),
        ),
    ]
