"""Agreement among people, and with the model."""

from collections import Counter
from typing import Any

from django import forms
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import render

from annotator.models import BlindingTrial, Project, Role
from annotator.services import access
from annotator.services.corpus.scope import counted_work, on_articles
from annotator.services.findings import agreement, pull, stored_reports
from annotator.views.findings.agreement_change import recent_changes
from annotator.views.findings.reports import render_report
from annotator.web.paging import PAGE_SIZE, first_ids, number, page_of, pk_field, query, require_among
from annotator.web.request import Request
from ml.measures.agreement import SPANS, TECHNIQUES
from ml.measures.intervals import ENOUGH_ARTICLES, ENOUGH_SPANS
from ml.measures.pull import ARMS, WITHHELD
from ml.text.documents import Span
from ml.text.passages import Excerpt

RELIABLE = 0.8  # Krippendorff's bar for alpha
VERSIONS_SHOWN = 12  # of one passage; the review page has all


def _by_question(project: Project, figures: dict[str, Any]) -> list[dict[str, Any]]:
    rows = [{"question": question, **figures["questions"][id]} for id, question in project.codebook.questions.items()]
    return [row | {"alike": row["count"] and row["unanimous"] / row["count"]} for row in rows]


def _weakest(questions: list[dict[str, Any]]) -> dict[str, Any] | None:
    """The question whose alpha is most surely below RELIABLE.

    It goes by the interval, so a few spans decide nothing.
    """
    intervals = [(row["estimate"]["interval"], row) for row in questions if row["estimate"]]
    unclear = [(interval[1], row) for interval, row in intervals if interval and interval[1] < RELIABLE]
    return min(unclear, key=lambda found: found[0])[1] if unclear else None


def agreement_page(request: Request, pk: int) -> HttpResponse:
    project = access.get_project(request.user, pk, Role.REVIEWER)
    asked = number(request.GET.get("page")) or 1

    def shape(figures: dict[str, Any]) -> dict[str, Any]:
        questions = _by_question(project, figures["overall"])
        pairs = [pair | {"questions": _by_question(project, pair)} for pair in figures["pairs"]]
        return {
            "questions": questions,
            "weakest": _weakest(questions),
            "pairs": pairs,
            "page": Paginator(range(figures["pair_count"]), agreement.PAIRS_ON_A_PAGE).get_page(asked),
            "most_people": agreement.MOST_PEOPLE,
            "changes": recent_changes(project),
        }

    counted = stored_reports.get("agreement", user=request.user, project=project, page=asked)
    return render_report(request, project, "agreement", counted, shape)


class PassagesForm(forms.Form):
    on = forms.CharField(required=False)
    a, b, after, skip = pk_field(), pk_field(), pk_field(), pk_field()
    all = forms.BooleanField(required=False)


def passages(request: Request, pk: int) -> HttpResponse:
    project = access.get_project(request.user, pk, Role.REVIEWER)
    asked = query(PassagesForm(request.GET))
    require_among(asked["on"], (SPANS, TECHNIQUES), project.codebook.questions)
    subject, people = asked["on"] or SPANS, [asked["a"], asked["b"]] if asked["a"] and asked["b"] else []
    found, following = agreement.passages(
        request.user,
        project,
        subject=subject,
        people=people,
        with_agreed=asked["all"],
        start=agreement.Bookmark(asked["after"] or 0, asked["skip"] or 0),
        most=PAGE_SIZE,
    )
    articles = project.articles.in_bulk({passage.article for passage in found})
    submissions = on_articles(counted_work(request.user, project).submissions(), articles).select_related("user")
    works = {(work.article_id, work.user_id): work for work in submissions}

    def row(passage: agreement.Passage) -> dict[str, Any]:
        article, labels = articles[passage.article], passage.labels
        whole = Span(min(label.start for label in labels), max(label.end for label in labels))
        versions = [
            {
                "work": works.get((article.pk, person)),
                "label": label,
                "answer": project.codebook.answers[value] if subject in project.codebook.questions else None,
                "quote": Excerpt.of(article.text, label.span).quote if label and label.span != whole else "",
            }
            for person, label, value in _most_telling(passage.versions)
        ]
        return {
            "article": article,
            "span": whole,
            "excerpt": Excerpt.of(article.text, whole),
            "versions": versions,
            "others": len(passage.versions) - len(versions),
        }

    context = {
        "project": project,
        "subject": subject,
        "question": project.codebook.questions.get(subject),
        "names": _names(request, project, people),
        "asked": asked,
        "rows": [row(passage) for passage in found],
        "following": following,
    }
    return render(request, "findings/passages.html", context)


def _most_telling(versions: list[agreement.PersonsLabel]) -> list[agreement.PersonsLabel]:
    """The people's labels to show at a passage. Of a crowd, one for each distinct label, the commonest first."""
    if len(versions) <= VERSIONS_SHOWN:
        return versions
    speakers = {(one.label, one.value): one for one in reversed(versions)}
    counts = Counter((one.label, one.value) for one in versions)
    return [speakers[said] for said, _ in counts.most_common(VERSIONS_SHOWN)]


def _names(request: Request, project: Project, people: list[int]) -> list[str]:
    """The names of those `people` who have work in the project, so that a URL cannot reveal a stranger's."""
    firsts = (counted_work(request.user, project).filter(user=person).first() for person in people)
    return sorted(str(work.user) for work in firsts if work)


def pull_page(request: Request, pk: int) -> HttpResponse:
    project = access.get_project(request.user, pk, Role.REVIEWER)
    counted = stored_reports.get("pull", user=request.user, project=project)
    return render_report(
        request, project, "pull", counted, lambda _: {"spans": ENOUGH_SPANS, "articles": ENOUGH_ARTICLES}
    )


class TrialsForm(forms.Form):
    arm = forms.ChoiceField(choices=[(arm, arm) for arm in ARMS], required=False)
    person = pk_field()


def trials(request: Request, pk: int) -> HttpResponse:
    project = access.get_project(request.user, pk, Role.REVIEWER)
    asked = query(TrialsForm(request.GET))
    withheld = asked["arm"] == WITHHELD if asked["arm"] else None
    found = pull.trials(request.user, project, person=asked["person"], withheld=withheld)
    names = _names(request, project, [asked["person"]] if asked["person"] else [])
    context = {"project": project, "asked": asked, "names": names, **page_of(request, BlindingTrial, first_ids(found))}
    return render(request, "findings/trials.html", context)
