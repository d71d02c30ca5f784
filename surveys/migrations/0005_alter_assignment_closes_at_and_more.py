from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("surveys", "0004_response_response_excluded"),
    ]

    operations = [
        migrations.AlterField(
            model_name="assignment",
            name="closes_at",
            field=models.DateTimeField(verbose_name="closes"),
        ),
        migrations.AlterField(
            model_name="assignment",
            name="completed_at",
            field=models.DateTimeField(blank=True, null=True, verbose_name="answered"),
        ),
        migrations.AlterField(
            model_name="assignment",
            name="opens_at",
            field=models.DateTimeField(verbose_name="opens"),
        ),
    ]
