from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("annotator", "0002_editor_formats_and_teams"),
    ]

    operations = [
        migrations.AddField(
            model_name="modelversion",
            name="removed_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="modelversion",
            name="restored_at",
            field=models.DateTimeField(null=True),
        ),
    ]
