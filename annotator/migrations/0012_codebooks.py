import json
from pathlib import Path
from typing import Any

from django.conf import settings
from django.db import migrations, models

PTC = "fd0fadd7302d29b1"  # the hash of the codebook in the file beside this one


def store_ptc(apps: Any, schema_editor: Any) -> None:
    content = json.loads(Path(__file__).with_name("0012_ptc_codebook.json").read_text(encoding="utf-8"))
    apps.get_model("annotator", "StoredCodebook").objects.create(hash=PTC, content=content)
    # A team that had raised the taxonomy's version has a starter for each. The first is the one for PTC.
    apps.get_model("annotator", "ModelVersion").objects.filter(project=None).update(number=models.F("taxonomy") - 1)
    if schema_editor.connection.vendor == "postgresql":  # which alters no table that has checks pending
        schema_editor.connection.check_constraints()


def codebook(**options: Any) -> Any:
    return models.ForeignKey("annotator.storedcodebook", models.PROTECT, related_name="+", db_index=False, **options)


def key() -> tuple[str, Any]:
    return "id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")


def choices(*values: str) -> list[tuple[str, str]]:
    return [(value, value.replace("-", " ").title()) for value in values]


class Migration(migrations.Migration):
    """Each project, label, suggestion and model gets a codebook. Those that there are have PTC's."""

    dependencies = [("annotator", "0011_plainer_model_names")]

    operations = [
        migrations.CreateModel(
            "StoredCodebook",
            [
                ("hash", models.CharField(max_length=16, primary_key=True, serialize=False)),
                ("content", models.JSONField()),
            ],
        ),
        migrations.RunPython(store_ptc),
        migrations.RemoveConstraint("modelversion", "one_starter"),
        migrations.RemoveConstraint("suggestion", "one_suggestion_per_span"),
        migrations.RemoveField("modelversion", "taxonomy"),
        migrations.RemoveField("annotation", "taxonomy"),
        *(
            migrations.AddField(model, "stored_codebook", codebook(default=PTC), preserve_default=False)
            for model in ("project", "annotation", "suggestion", "modelversion")
        ),
        migrations.AddField("annotation", "merged_from", models.TextField(blank=True)),
        migrations.AddField("project", "starter_due_at", models.DateTimeField(blank=True, null=True)),
        migrations.AddField("project", "training_due_at", models.DateTimeField(blank=True, null=True)),
        migrations.AddConstraint(
            "modelversion",
            models.UniqueConstraint(condition=models.Q(("project", None)), fields=("number",), name="one_starter"),
        ),
        migrations.AddConstraint(
            "suggestion",
            models.UniqueConstraint(
                fields=("prediction", "start", "end", "stored_codebook"), name="one_suggestion_per_span"
            ),
        ),
        migrations.AlterField(
            "edit",
            "kind",
            models.CharField(
                max_length=16,
                choices=choices(
                    "mark",
                    "label",
                    "delete",
                    "undo",
                    "redo",
                    "submit",
                    "reopen",
                    "import",
                    "take-back",
                    "move",
                    "note",
                    "settle",
                    "send-back",
                    "merge",
                    "decide",
                    "undecide",
                ),
            ),
        ),
        migrations.AlterField(
            "job",
            "kind",
            models.CharField(
                max_length=16,
                choices=choices(
                    "suggest",
                    "prepare",
                    "import",
                    "train",
                    "starter",
                    "analyse",
                    "scan",
                    "rank",
                    "audit",
                    "precedents",
                    "index",
                    "count",
                    "relabel",
                    "fit",
                ),
            ),
        ),
        migrations.CreateModel(
            "CodebookChange",
            [
                key(),
                ("stored_codebook", codebook()),
                ("project", models.ForeignKey("annotator.project", models.PROTECT, related_name="codebook_changes")),
                ("number", models.PositiveIntegerField()),
                ("stored_before", codebook()),
                ("user", models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+")),
                ("reason", models.TextField(blank=True)),
                (
                    "undoes",
                    models.OneToOneField(
                        "annotator.codebookchange", models.PROTECT, null=True, related_name="undone_by"
                    ),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
            ],
            options={
                "ordering": ("-number",),
                "constraints": [
                    models.UniqueConstraint(fields=("project", "number"), name="one_codebook_change_per_number")
                ],
            },
        ),
        migrations.CreateModel(
            "GuidelineReading",
            [
                key(),
                ("stored_codebook", codebook()),
                ("project", models.ForeignKey("annotator.project", models.CASCADE, related_name="guideline_readings")),
                ("user", models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("project", "user"), name="one_reading_per_person")]
            },
        ),
    ]
