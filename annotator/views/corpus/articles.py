"""A project's list of articles with its tabs and search, and archiving or deleting one."""

from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Count, Q, QuerySet
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST
from django.views.decorators.vary import vary_on_headers

from annotator.models import Annotation, Article, Assignment, Job, Project, Role
from annotator.models.articles import UNFINISHED, ArticleQuerySet
from annotator.models.reviews import SendBack
from annotator.services import access
from annotator.services.corpus import articles, taking_back
from annotator.services.corpus.scope import on_articles
from annotator.services.team import practice, queue, work_order
from annotator.views.corpus.first_steps import first_steps
from annotator.web.languages import asked_language
from annotator.web.paging import number
from annotator.web.request import Request, is_partial
from ml.errors import Refusal
from ml.text.stored_text import storable

PAGE_SIZE = 25
ARCHIVED, MINE, COPIES = "archived", "mine", "copies"


def home(request: Request) -> HttpResponse:
    project = access.projects_of(request.user).first()
    if project:
        return redirect("articles", project.pk)
    return render(request, "team/people/no_project.html", {"may_create": access.may_create_projects(request.user)})


def _unfinished(request: Request, project: Project) -> QuerySet[Assignment]:
    own = request.user.assignments.filter(article__project=project)
    return own.holding().filter(article__archived=False, article__status__in=UNFINISHED)


def _words_asked(request: Request) -> str:
    return storable(request.GET.get("q", "")).strip()[:200]


def _upload_asked(request: Request, project: Project) -> Job | None:
    pk = number(request.GET.get("upload"))
    return get_object_or_404(project.jobs.defer("params", "report"), pk=pk, kind=Job.Kind.IMPORT) if pk else None


def _narrowed(request: Request, project: Project) -> ArticleQuerySet:
    """The articles that the tabs count."""
    found = project.articles.in_language(asked_language(request))
    if upload := _upload_asked(request, project):
        found = found.filter(pk__in=taking_back.articles_in(upload))
    return found


def listed_ids(request: Request, project: Project) -> Any:
    """Those of the articles that the query asks for, in order, as a list or a query set."""
    words, status = _words_asked(request), request.GET.get("status", "")
    found = _narrowed(request, project).filter(archived=status == ARCHIVED)
    if status == ARCHIVED:
        found = found.filter(passage=None)
    if status == MINE:
        found = found.filter(pk__in=_unfinished(request, project).values("article"))
    if status == COPIES:
        found = found.filter(is_copy=True)
    if status in Article.Status.values:
        found = found.filter(status=status)
    return found.ids_matching(words) if words else found.order_by("pk").values_list("pk", flat=True)


@vary_on_headers("HX-Request")
def article_list(request: Request, pk: int) -> HttpResponse:
    project = access.get_project(request.user, pk)
    user, is_reviewer = request.user, access.sees_all_labels(request.user, project)
    queue.reclaim(project)
    words, status, language = _words_asked(request), request.GET.get("status", ""), asked_language(request)
    among, upload = _narrowed(request, project), _upload_asked(request, project)
    counts = among.by_status()
    total, archived = sum(counts.values()), among.filter(archived=True, passage=None).count()

    own = user.assignments.filter(article__project=project)
    unfinished = _unfinished(request, project)
    mine_to_finish = unfinished if language is None else unfinished.filter(article__language=language.code)
    is_team = project.is_team

    try:
        found, refusal = listed_ids(request, project), ""
    except Refusal as error:
        found, refusal = [], str(error)
    page = Paginator(found, PAGE_SIZE).get_page(request.GET.get("page"))
    pks = list(page)
    listed = Article.objects.filter(pk__in=pks).defer("text").prefetch_related("sources").order_by("pk")

    shown = Q(user=user, article__settled=None) | Q(settles__isnull=False) if is_reviewer else Q()
    work = on_articles(access.visible_work(user, project).filter(shown), pks)
    labels = Annotation.objects.live().labels().filter(assignment__in=work)
    label_counts = dict(labels.order_by().values_list("assignment__article").annotate(Count("pk")))
    mine = {work.article_id: work for work in own.filter(article__in=pks)} if is_team else {}
    for article in listed:
        article.own = mine.get(article.pk)  # type: ignore[attr-defined]

    tabs = [
        (MINE, "Mine to finish", mine_to_finish.count() if is_team else 0),
        *((value, label, counts.get(value, 0)) for value, label in Article.Status.choices),
        (COPIES, "Near-duplicates", among.current().filter(is_copy=True).count()),
    ]
    context = {
        "project": project,
        "page": page,
        "rows": [(article, label_counts.get(article.pk)) for article in listed],
        "words": words,
        "refusal": refusal,
        "status": status,
        "language": language,
        "upload": upload,
        "tabs": [("", "All", total), *(t for t in [*tabs, (ARCHIVED, "Archived", archived)] if t[2] or t[0] == status)],
        "is_empty": not total and not archived and language is None and upload is None,
        "is_team": is_team,
        "is_reviewer": is_reviewer,
    }
    if is_partial(request):
        return render(request, "corpus/articles/rows.html", context)
    is_admin, sent_back = access.has_role(user, project, Role.ADMIN), SendBack.objects.filter(assignment__in=unfinished)
    sent_back = sent_back.select_related("assignment__article").defer("assignment__article__text").order_by("-pk")
    exercises = 0 if is_reviewer else practice.open_to(project, user).count()
    context |= {
        "has_work": work_order.upcoming(project=project, user=user) or practice.due(project, user).exists(),
        "to_review": is_reviewer
        and counts.get(Article.Status.DISPUTED, 0) + work_order.disputed_passages(project).count(),
        "exercises": exercises,
        "may_choose_codebook": context["is_empty"] and is_admin,
        "steps": is_admin and first_steps(project, has_articles=not context["is_empty"]),
        "sent_back": {one.assignment.article: one.comment for one in reversed(sent_back[:PAGE_SIZE])},
    }
    return render(request, "corpus/articles/list.html", context)


@require_POST
def archive(request: Request, pk: int) -> HttpResponse:
    article = access.get_article(request.user, pk, Role.REVIEWER)
    try:
        articles.set_archived(article=article, archived="restore" not in request.POST)
        messages.success(request, f"{'Archived' if article.archived else 'Restored'} “{article.title}”.")
    except Refusal as refusal:
        messages.error(request, str(refusal))
    return redirect("queue" if "from_queue" in request.POST else "articles", article.project_id)


@require_POST
def purge(request: Request, pk: int) -> HttpResponse:
    article = access.get_article(request.user, pk, Role.ADMIN)
    try:
        articles.purge(article=article)
        messages.success(request, f"Deleted “{article.title}”.")
    except Refusal as refusal:
        messages.error(request, str(refusal))
    return redirect("articles", article.project_id)
