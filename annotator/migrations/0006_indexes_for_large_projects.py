from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("annotator", "0005_search_indexes"),
    ]

    operations = [
        migrations.RemoveIndex(
            model_name="article",
            name="queue_by_arrival",
        ),
        migrations.RemoveIndex(
            model_name="article",
            name="annotator_a_project_d665e7_idx",
        ),
        migrations.RemoveIndex(
            model_name="assignment",
            name="annotator_a_user_id_dbad87_idx",
        ),
        migrations.AddIndex(
            model_name="article",
            index=models.Index(
                condition=models.Q(("archived", False)), fields=["project", "id", "archived"], name="current_articles"
            ),
        ),
        migrations.AddIndex(
            model_name="article",
            index=models.Index(
                condition=models.Q(("archived", True)), fields=["project", "id", "archived"], name="archived_articles"
            ),
        ),
        migrations.AddIndex(
            model_name="article",
            index=models.Index(
                condition=models.Q(("archived", False)),
                fields=["project", "status", "id", "archived", "vacant", "first_settled_at"],
                name="articles_by_status",
            ),
        ),
        migrations.AddIndex(
            model_name="assignment",
            index=models.Index(
                fields=["user", "status", "place", "article", "revision", "is_practice"], name="work_by_person"
            ),
        ),
        migrations.AddIndex(
            model_name="assignment",
            index=models.Index(fields=["article", "status", "is_gold", "is_practice", "user"], name="work_by_article"),
        ),
        migrations.AddIndex(
            model_name="suspect",
            index=models.Index(fields=["probability", "id"], name="suspects_in_order"),
        ),
    ]
