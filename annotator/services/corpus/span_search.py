"""Finding spans, and quoting them in their context."""

from collections.abc import Iterable
from typing import Any

from django.db import connection
from django.db.models import CharField, Exists, F, OuterRef, Q, QuerySet
from django.db.models.functions import Greatest, Substr

from annotator.models import Annotation, Assignment, Project, User
from annotator.models.likely_mistakes import LikelyMistake
from annotator.models.search import COMMENTED, UNSURE, SpanTerms, decision_tag, person_tag, project_tag
from annotator.services import access
from annotator.services.corpus.listing import Listing
from annotator.services.corpus.scope import Row, counted_work, settled_work, within
from ml.text.documents import Span
from ml.text.passages import CONTEXT, Excerpt
from ml.text.phrases import MOST_READ, Query, require_readable
from ml.text.terms import Wanted

SETTLED, GOLD = "settled", "gold"  # whose spans, in place of a person's id
NEWEST = 100_000  # spans of a project that PostgreSQL may read one by one, in search of matches


def _text(start: Any, end: Any) -> Substr:
    """The SQL for a part of the article's text. Both databases count code points, from 1."""
    return Substr("assignment__article__text", start + 1, end - start, output_field=CharField())


def in_context(rows: QuerySet[Row], pks: Iterable[int]) -> list[tuple[Row, Excerpt]]:
    """The rows with these ids, each with its passage and the text around it. No whole text is fetched.

    `rows` is of any table with an assignment, a start and an end.
    """
    order = list(pks)
    surroundings = _text(Greatest(F("start") - CONTEXT, 0), F("end") + CONTEXT)
    related = rows.select_related("assignment__article", "assignment__user").defer("assignment__article__text")
    found: dict[int, Any] = related.annotate(surroundings=surroundings).in_bulk(order)
    excerpts = []
    for row in filter(None, map(found.get, order)):
        lead = min(row.start, CONTEXT)
        excerpts.append((row, Excerpt.of(row.surroundings, Span(lead, lead + row.end - row.start))))
    return excerpts


def search(
    user: User,
    project: Project,
    *,
    words: str = "",
    decision: str = "",
    whose: str = "",
    unsure: bool = False,
    commented: bool = False,
) -> Listing:
    """The annotations that match all the filters and that the user may see, newest first.

    `words` are looked for in the span and in its comment. `decision` is a technique or an exit.
    """
    work = settled_work(user, project) if whose == SETTLED else counted_work(user, project)
    entries = in_project = SpanTerms.objects.filter(project__has=project_tag(project.pk)).order_by("-annotation_id")
    if whose and whose != SETTLED:
        entries = entries.filter(person__has=person_tag(None if whose == GOLD else int(whose)))
    if not access.sees_all_labels(user, project):  # `work` decides, but this spares asking it about everyone's spans
        entries = entries.filter(person__has=person_tag(user.pk))
    if decision:
        entries = entries.filter(decision__has=decision_tag(decision))
    if words:
        entries = _with_words(entries, Query(words))
    if marks := [Wanted(UNSURE)] * unsure + [Wanted(COMMENTED)] * commented:
        entries = entries.filter(terms__has=marks)
    live = Annotation.objects.live()
    allowed = within(work, live if decision else live.marked())
    if entries is in_project or (boundary := _newest_of_the_older(in_project)) is None:
        return Listing(entries, allowed)
    older = entries.filter(pk__lte=boundary).order_by((F("pk") + 0).desc())  # no index has this order
    return Listing(entries.filter(pk__gt=boundary), allowed, further=older)


def _with_words(entries: QuerySet[SpanTerms], query: Query) -> QuerySet[SpanTerms]:
    entries = entries.filter(terms__has=query.wanted)
    if not query.has_phrases:
        return entries
    require_readable(pks := list(entries.values_list("pk", flat=True)[: MOST_READ + 1]))
    rows = Annotation.objects.filter(pk__in=pks).values_list("pk", _text(F("start"), F("end")), "comment")
    found = [pk for pk, quote, comment in rows.iterator(200) if query.is_in(quote) or query.is_in(comment)]
    return SpanTerms.objects.filter(pk__in=found).order_by("-annotation_id")


def _newest_of_the_older(in_project: QuerySet[SpanTerms]) -> int | None:
    """The id of the first span after the NEWEST, from which on PostgreSQL must find matches by the filters' indexes.

    Where it expects many matches, it reads the spans in order until it has enough. If the filters seldom hold together,
    it would so read all. SQLite's index always finds matches directly, so there, as in a small project, this is None.
    """
    if connection.vendor != "postgresql":
        return None
    return in_project.values_list("pk", flat=True)[NEWEST:].first()


def suspects(user: User, project: Project) -> QuerySet[LikelyMistake]:
    """The likely mistakes that the user may see. Where other work settles the article, that must be visible too."""
    work, settled = counted_work(user, project), "assignment__article__settled"
    is_visible = Q(**{settled: F("assignment")}) | Q(**{settled: None}) | Exists(work.filter(pk=OuterRef(settled)))
    return within(work, LikelyMistake.objects.standing()).filter(is_visible)


def doubted(user: User, project: Project, *, dismissed: bool) -> Listing:
    """The likely mistakes, dismissed or not, with the unlikeliest label first."""
    in_order = LikelyMistake.objects.filter(dismissed_by__isnull=not dismissed).order_by("probability", "pk")
    return Listing(within(Assignment.objects.filter(article__project=project), in_order), suspects(user, project))
