from django.apps.registry import Apps
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor


def fill(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    apps.get_model("annotator", "ModelVersion").objects.filter(job__report__took_over=True).update(took_over=True)


class Migration(migrations.Migration):
    dependencies = [("annotator", "0013_languages")]

    operations = [
        migrations.AddField("prediction", "innocent", models.JSONField(default=list)),
        migrations.AddField("suggestion", "is_innocent", models.BooleanField(default=False)),
        migrations.AddField("modelversion", "took_over", models.BooleanField(default=False)),
        migrations.AddField("modelversion", "usual_confidence", models.FloatField(default=0.5)),
        migrations.RunPython(fill, migrations.RunPython.noop),
    ]
