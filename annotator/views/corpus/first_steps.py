"""What a new project's admin should do next. It is shown until the first retraining."""

from typing import NamedTuple

from django.urls import reverse

from annotator.models import Assignment, Project


class Step(NamedTuple):
    name: str
    url: str
    advice: str
    is_done: bool
    is_next: bool = False


def first_steps(project: Project, *, has_articles: bool) -> list[Step]:
    if project.is_reference or project.versions.exclude(snapshot=None).exists():
        return []
    is_labelled = Assignment.objects.filter(article__project=project, status=Assignment.Status.SUBMITTED).exists()
    rows = [
        ("Add articles", "add", "add some articles, or try the samples.", has_articles),
        ("Label one", "next", "mark an article’s propaganda, and submit it.", is_labelled),
        (
            "Invite someone",
            "people",
            "make a link for a colleague. If you work alone, go on to retrain.",
            project.is_team or project.invitations.exists(),
        ),
        ("Retrain", "models", "let the model learn from your labels. Five articles or more make a start.", False),
    ]
    steps = [Step(name, reverse(page, args=[project.pk]), advice, is_done) for name, page, advice, is_done in rows]
    following = next(step for step in steps if not step.is_done)
    return [step._replace(is_next=step is following) for step in steps]
