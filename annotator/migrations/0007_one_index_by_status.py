from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("annotator", "0006_indexes_for_large_projects"),
    ]

    operations = [
        migrations.RemoveIndex(
            model_name="article",
            name="queue_by_arrival",
        ),
        migrations.RemoveIndex(
            model_name="article",
            name="articles_by_status",
        ),
        migrations.AddIndex(
            model_name="article",
            index=models.Index(
                condition=models.Q(("archived", False)),
                fields=["project", "status", "id", "archived", "vacant", "first_settled_at"],
                name="articles_by_status",
            ),
        ),
    ]
