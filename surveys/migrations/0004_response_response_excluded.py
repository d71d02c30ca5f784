from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("cohorts", "0002_attempt_randomisation_alter_consentevent_options_and_more"),
        ("instruments", "0004_instrumentversion_piloted_at"),
        ("surveys", "0003_mailserver_mailtext_planbasis_assignment_is_invited_and_more"),
    ]

    operations = [
        migrations.AddIndex(
            model_name="response",
            index=models.Index(
                condition=models.Q(("excluded_at__isnull", False)),
                fields=["study", "instrument"],
                name="response_excluded",
            ),
        ),
    ]
