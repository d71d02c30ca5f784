from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("instruments", "0005_alter_normset_run"),
    ]

    operations = [
        migrations.AddField(
            model_name="normset",
            name="group_name",
            field=models.CharField(default="Everyone", max_length=300),
        ),
    ]
