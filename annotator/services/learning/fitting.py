"""Getting a project a model for its codebook, once that is new or has changed."""

from annotator.models import Project


def note_new_codebook(project: Project) -> None:
    project.model_due = Project.ModelDue.STARTER
    project.save(update_fields=["model_due"])
