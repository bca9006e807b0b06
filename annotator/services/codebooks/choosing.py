"""Giving a project that has no labels another codebook altogether."""

from annotator.db import locks
from annotator.models import Project, User
from annotator.services.codebooks import changing
from ml.codebooks.codebook import Codebook
from ml.errors import Refusal


def choose(*, project: Project, user: User | None, codebook: Codebook, reason: str = "") -> None:
    """Choosing the codebook that the project has already does nothing, whether it has labels or not."""
    with locks.project(project.pk):
        project.refresh_from_db(fields=["stored_codebook"])
        if codebook == project.codebook:
            return
        if changing.has_labels(project):
            raise Refusal(
                f"“{project}” has labels, so its codebook, “{project.codebook.name}”, can be edited but not replaced. "
                "For another codebook, make a new project."
            )
        changing.change(project=project, user=user, to=codebook, seen=project.codebook, reason=reason)
