"""Archive articles, and delete articles or assignments together with all that refers to them."""

from contextlib import AbstractContextManager

from django.db import transaction
from django.db.models import QuerySet

from annotator.db import locks
from annotator.models import Annotation, Article, Assignment, Edit, Passage, Prediction, Project, Source, Suggestion
from annotator.services.corpus import near_duplicates
from ml.errors import Refusal


def _require_article(article: Article) -> None:
    if article.is_passage:
        raise Refusal("This is a passage of a check sample. It goes when that sample is deleted.")


def _with_its_story(article: Article) -> AbstractContextManager[None]:
    """Lock it and its near-duplicates, one of which may take its place."""
    return locks.articles(article.project_id, [article.pk, *article.near_duplicates().values_list("pk", flat=True)])


def set_archived(*, article: Article, archived: bool) -> None:
    """An archived article leaves the list, the queue, exports and training, and keeps its labels."""
    _require_article(article)
    with _with_its_story(article):
        article.archived = archived
        article.save(update_fields=["archived"])
        near_duplicates.mark_copies(article.project, [article.story])


def purge(*, article: Article) -> None:
    """Delete an archived article with all work on it. Snapshots that hold it stay as they are."""
    with _with_its_story(article), locks.article(article):
        _require_article(article)
        if not article.archived:
            raise Refusal("Archive the article before deleting it.")
        purge_all(Article.objects.filter(pk=article.pk))


@transaction.atomic
def purge_all(articles: QuerySet[Article]) -> None:
    pks = list(articles.values_list("pk", flat=True))
    if drawn := list(Passage.objects.filter(source__in=pks).values_list("article", flat=True)):
        purge_all(Article.objects.filter(pk__in=drawn))
    purge_assignments(Assignment.objects.filter(article__in=pks))
    Source.objects.filter(article__in=pks).delete()
    stories = near_duplicates.hand_over(Article.objects.filter(pk__in=pks))
    Article.objects.filter(pk__in=pks).only("pk").delete()
    for project in Project.objects.filter(articles__story__in=stories).distinct():
        near_duplicates.mark_copies(project, stories)


def purge_assignments(assignments: QuerySet[Assignment]) -> None:
    pks = list(assignments.values_list("pk", flat=True))
    Article.objects.filter(settled__in=pks).update(settled=None)
    Annotation.objects.filter(assignment__in=pks).only("pk").delete()
    Suggestion.objects.filter(prediction__assignment__in=pks).delete()
    Prediction.objects.filter(assignment__in=pks).delete()
    Edit.objects.filter(assignment__in=pks).delete()
    Assignment.objects.filter(pk__in=pks).delete()


def purge_assignment(assignment: Assignment) -> None:
    purge_assignments(Assignment.objects.filter(pk=assignment.pk))
