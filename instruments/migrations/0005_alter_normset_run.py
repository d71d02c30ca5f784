import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("instruments", "0004_instrumentversion_piloted_at"),
    ]

    operations = [
        migrations.AlterField(
            model_name="normset",
            name="run",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="sets", to="instruments.normrun"
            ),
        ),
    ]
