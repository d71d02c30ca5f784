import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("cohorts", "0001_initial"),
        ("instruments", "0002_instrumentversion_one_draft_at_a_time"),
    ]

    operations = [
        migrations.AddField(
            model_name="normset",
            name="quantiles",
            field=models.JSONField(default=dict),
        ),
        migrations.AddField(
            model_name="normset",
            name="table",
            field=models.JSONField(default=list),
        ),
        migrations.CreateModel(
            name="NormRun",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("wave", models.CharField(blank=True, max_length=50)),
                ("occurrence", models.PositiveIntegerField(null=True)),
                ("attribute", models.CharField(blank=True, max_length=64)),
                ("standing", models.BooleanField(default=True)),
                ("data_stamp", models.CharField(max_length=200)),
                ("withheld", models.JSONField(default=list)),
                ("small_groups", models.PositiveIntegerField(default=0)),
                ("computed_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="norm_runs",
                        to="cohorts.study",
                    ),
                ),
            ],
            options={
                "ordering": ["-pk"],
            },
        ),
        migrations.AddField(
            model_name="normset",
            name="run",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="sets",
                to="instruments.normrun",
            ),
        ),
    ]
