from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("surveys", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="response",
            name="comments",
            field=models.JSONField(default=dict),
        ),
        migrations.AddField(
            model_name="response",
            name="screens_passed",
            field=models.PositiveSmallIntegerField(default=0),
        ),
    ]
