"""The queue: taking and skipping articles, and the lead's view of who has what."""

from django.contrib import messages
from django.db.models import Count, Q
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.template.defaultfilters import pluralize
from django.views.decorators.http import require_POST

from annotator.models import Article, Assignment, Project, Role, Source
from annotator.models.articles import SETTLED, UNFINISHED
from annotator.services import access
from annotator.services.team import queue
from annotator.views.team.team_forms import BatchForm, SkipForm, show_errors
from annotator.web.paging import number
from annotator.web.request import Request
from ml.errors import Refusal

SKIPS_LISTED = 50


def next_article(request: Request, pk: int) -> HttpResponse:
    project = access.get_project(request.user, pk)
    if article := queue.next_article(project=project, user=request.user, after=number(request.GET.get("after"))):
        return redirect("editor", article.pk)
    messages.info(request, "No other article is waiting for you.")
    return redirect("articles", project.pk)


@require_POST
def take(request: Request, pk: int) -> HttpResponse:
    article = access.get_article(request.user, pk)
    try:
        queue.take(article=article, user=request.user)
    except Refusal as refusal:
        messages.error(request, str(refusal))
    return redirect("editor", article.pk)


@require_POST
def skip(request: Request, pk: int) -> HttpResponse:
    article, form = access.get_article(request.user, pk), SkipForm(request.POST)
    if not form.is_valid():
        show_errors(request, form)
        return redirect("editor", article.pk)
    try:
        queue.skip(article=article, user=request.user, **form.cleaned_data)
    except Refusal as refusal:
        messages.error(request, str(refusal))
        return redirect("editor", article.pk)
    if "review" in request.POST:
        return redirect("review", article.pk)
    messages.success(request, f"Skipped “{article.title}”.")
    return redirect("next", article.project_id)


def _batch_form(request: Request, project: Project) -> BatchForm:
    return BatchForm(project, request.POST)


def overview(request: Request, pk: int) -> HttpResponse:
    project = access.get_project(request.user, pk, Role.REVIEWER)
    queue.reclaim(project)
    work = Assignment.objects.filter(article__project=project, article__archived=False).people()
    holding = work.holding().exclude(article__status=Article.Status.GOLD)
    held = holding.values("user").annotate(
        given=Count("pk", filter=Q(place=Assignment.Place.GIVEN, revision=0)), all=Count("pk")
    )
    by_user = {row["user"]: row | {"open": row["all"] - row["given"]} for row in held}
    submissions = Assignment.objects.submissions().filter(article__in=project.articles.current())
    submitted = dict(submissions.values_list("user").annotate(Count("pk")))
    members = project.memberships.active().select_related("user").order_by("user__username")
    skips = work.filter(place=Assignment.Place.SKIPPED, status=Assignment.Status.OPEN).exclude(skip_reason="")
    latest = skips.select_related("user", "article").defer("article__text").order_by("-placed_at")[:SKIPS_LISTED]
    counts, waiting = project.articles.by_status(), project.articles.waiting().count()
    passed_over = project.articles.passed_over().exclude(pk__in=holding.values("article")).count()
    context = {
        "project": project,
        "total": sum(counts.values()),
        "waiting": waiting,
        "passed_over": passed_over,
        "with_people": sum(counts.get(status, 0) for status in UNFINISHED) - waiting - passed_over,
        "counts": counts,
        "settled": sum(counts.get(status, 0) for status in SETTLED),
        "rows": [(one, by_user.get(one.user_id), submitted.get(one.user_id, 0)) for one in members],
        "skips": latest,
        "skip_count": skips.count(),
        "form": _batch_form(request, project),
    }
    return render(request, "team/queue.html", context)


@require_POST
def give(request: Request, pk: int) -> HttpResponse:
    project = access.get_project(request.user, pk, Role.REVIEWER)
    form = _batch_form(request, project)
    if not form.is_valid():
        show_errors(request, form)
        return redirect("queue", project.pk)
    data = form.cleaned_data
    people, among = list(data["people"]), project.articles.in_language(data["language"])
    if data["upload"]:
        among = among.filter(pk__in=Source.objects.filter(upload=data["upload"]).values("article"))
    try:
        among = among.matching(data["words"]) if data["words"] else among
        given = queue.give(project=project, among=among, count=data["count"], people=people, to_each=data["to_each"])
    except Refusal as refusal:
        messages.error(request, str(refusal))
        return redirect("queue", project.pk)
    if given.articles:
        shares = ", ".join(f"{given.by_person[one.pk] or 'none'} to {one}" for one in people)
        fewer = f" You asked for {data['count']:,}, but no more fit." if given.articles < data["count"] else ""
        said = f"Gave out {given.articles:,} article{pluralize(given.articles)}: {shares}.{fewer}"
        messages.success(request, f"{said} They find them under “Label the next”.")
    else:
        messages.warning(request, "Nothing was given: no article in the queue fits, or these people have them already.")
    return redirect("queue", project.pk)


@require_POST
def release(request: Request, pk: int) -> HttpResponse:
    project = access.get_project(request.user, pk, Role.REVIEWER)
    count = queue.release(project=project, work=Assignment.objects.filter(user=number(request.POST.get("user"))))
    messages.success(request, f"Returned {count:,} article{pluralize(count)} to the queue.")
    return redirect("queue", project.pk)
