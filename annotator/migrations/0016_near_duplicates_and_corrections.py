"""Near-duplicates, corrections of metadata, merged outlets, archived projects, and a job's time left."""

from typing import Any

import django.db.models.deletion
from django.db import migrations, models


def note_uncompared(apps: Any, editor: Any) -> None:
    """The next import compares these articles, which keep their splits."""
    last = apps.get_model("annotator", "Article").objects.values("project").annotate(last=models.Max("pk"))
    for row in last:
        apps.get_model("annotator", "Project").objects.filter(pk=row["project"]).update(uncompared=row["last"])


class Migration(migrations.Migration):
    dependencies = [
        ("annotator", "0015_check_samples"),
    ]

    operations = [
        migrations.CreateModel(
            name="Fingerprint",
            fields=[
                ("key", models.BigIntegerField(primary_key=True, serialize=False)),
            ],
        ),
        migrations.AddField(
            model_name="article",
            name="is_copy",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="article",
            name="story",
            field=models.BigIntegerField(null=True),
        ),
        migrations.AddField(
            model_name="job",
            name="seconds_left",
            field=models.PositiveIntegerField(null=True),
        ),
        migrations.AddField(
            model_name="project",
            name="archived",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="project",
            name="is_being_deleted",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="project",
            name="merged_outlets",
            field=models.JSONField(default=dict),
        ),
        migrations.AddField(
            model_name="project",
            name="skips_copies",
            field=models.BooleanField(default=True),
        ),
        migrations.AddField(
            model_name="project",
            name="uncompared",
            field=models.BigIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="source",
            name="corrections",
            field=models.JSONField(default=list),
        ),
        migrations.AlterField(
            model_name="article",
            name="split",
            field=models.CharField(
                choices=[("train", "Training"), ("dev", "Comparing models"), ("test", "A final test")], max_length=8
            ),
        ),
        migrations.AlterField(
            model_name="article",
            name="status",
            field=models.CharField(
                choices=[
                    ("new", "To do"),
                    ("started", "In progress"),
                    ("awaiting", "Awaits another"),
                    ("disputed", "To review"),
                    ("submitted", "Submitted"),
                    ("gold", "Final"),
                ],
                default="new",
                max_length=16,
            ),
        ),
        migrations.AddIndex(
            model_name="article",
            index=models.Index(
                condition=models.Q(("story__isnull", False)), fields=["story"], name="articles_by_story"
            ),
        ),
        migrations.AddIndex(
            model_name="article",
            index=models.Index(
                condition=models.Q(("archived", False), ("is_copy", True)), fields=["project", "status"], name="copies"
            ),
        ),
        migrations.AddField(
            model_name="fingerprint",
            name="article",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="+", to="annotator.article"
            ),
        ),
        migrations.RunPython(note_uncompared, migrations.RunPython.noop),
    ]
