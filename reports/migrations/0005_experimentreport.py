import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("reports", "0004_analysis"),
        ("surveys", "0006_allocation_materials_block_outsidemeasure_and_more"),
    ]

    operations = [
        migrations.CreateModel(
            name="ExperimentReport",
            fields=[
                (
                    "wave",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="report",
                        serialize=False,
                        to="surveys.wave",
                    ),
                ),
                ("body", models.TextField()),
                ("script", models.TextField()),
                ("data_stamp", models.CharField(max_length=64)),
                ("made_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
    ]
