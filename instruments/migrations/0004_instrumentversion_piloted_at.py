from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("instruments", "0003_normset_quantiles_normset_table_normrun_normset_run"),
    ]

    operations = [
        migrations.AddField(
            model_name="instrumentversion",
            name="piloted_at",
            field=models.DateTimeField(blank=True, null=True),
        ),
    ]
