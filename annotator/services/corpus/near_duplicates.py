"""Find the articles that are one story with small changes, as wire copy is.

An article is compared with at most one other for each of its keys, so the cost grows only with their number.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cache
from itertools import chain

from django.db.models import Min, QuerySet

from annotator.db import locks
from annotator.db.bulk import Turns, insert_like
from annotator.models import Article, Project
from annotator.models.articles import Fingerprint
from annotator.services.labelling import article_status
from ml.progress import Progress
from ml.text.resemblance import LEAST_RESEMBLANCE, keys_of, resemblance, shingles

BATCH = 50
MOST_COMPARED = 4  # of the articles that share most keys with one


def holders_of(keys: Iterable[list[int]]) -> dict[int, int]:
    """The id of the article that has each of these keys, where one does."""
    return dict(Fingerprint.objects.filter(key__in=list(chain.from_iterable(keys))).values_list("key", "article"))


def enter(
    project: Project, articles: Sequence[Article], keys: Mapping[str, list[int]], holders: dict[int, int]
) -> dict[int, Article]:
    """Give stored articles their stories. Returns, by id, the article that each near-duplicate is most like.

    `keys` is by text. The caller holds the lock on uploads, and those of the articles and of the keys' `holders`.
    """
    own = {article.pk: keys[article.text] for article in articles}
    candidates, fresh = {}, []
    for article in articles:
        sharing = Counter(holders[key] for key in own[article.pk] if holders.get(key, article.pk) != article.pk)
        candidates[article.pk] = [pk for pk, _ in sharing.most_common(MOST_COMPARED)]
        fresh += (new := [(key, article.pk) for key in own[article.pk] if key not in holders])
        holders.update(new)
    insert_like(Fingerprint(), ["key", "article_id"], sorted(fresh))

    known = {article.pk: article for article in articles}
    known |= Article.objects.in_bulk({pk for pks in candidates.values() for pk in pks} - known.keys())
    before = {pk: article.story for pk, article in known.items()}
    runs, likest = cache(lambda pk: set(shingles(known[pk].text))), {}
    for pk, others in candidates.items():
        scored = [(resemblance(runs(pk), runs(other)), other) for other in others if other in known]
        if scored and max(scored)[0] >= LEAST_RESEMBLANCE:
            likest[pk] = match = known[max(scored)[1]]
            known[pk].story = match.story = match.story or match.pk
    if joined := [article for pk, article in known.items() if article.story != before[pk]]:
        Article.objects.bulk_update(joined, ["story"])
        mark_copies(project, {one.story for one in joined})
    return likest


def mark_copies(project: Project, stories: Collection[int | None]) -> None:
    """A story's first current article stands for it, and the others are its copies."""
    members = Article.objects.filter(story__in=[story for story in stories if story])
    firsts = list(members.current().values("story").annotate(first=Min("pk")).values_list("first", flat=True))
    changed = []
    for wrong, is_copy in (members.filter(pk__in=firsts), False), (members.exclude(pk__in=firsts), True):
        changed += (pks := list(wrong.exclude(is_copy=is_copy).values_list("pk", flat=True)))
        Article.objects.filter(pk__in=pks).update(is_copy=is_copy)
    article_status.refresh_all(project, changed)


def hand_over(leaving: QuerySet[Article]) -> set[int | None]:
    """Before articles are deleted: give their keys to the rest of their stories. Returns those stories."""
    stories = dict(leaving.exclude(story=None).values_list("pk", "story"))
    for pk, story in stories.items():
        if heir := Article.objects.filter(story=story).exclude(pk__in=stories).order_by("pk").values("pk").first():
            Fingerprint.objects.filter(article=pk).update(article=heir["pk"])
    return set(stories.values())


def catch_up(project: Project, progress: Progress, batches: int | None = None) -> None:
    """Compare the articles that came before near-duplicates were looked for, the newest first. Their splits stay."""
    row, turns, done = Project.objects.filter(pk=project.pk), Turns(), 0
    older = project.articles.filter(is_passage=False).order_by("-pk")
    total = older.filter(pk__lte=project.uncompared).count() if project.uncompared and batches is None else 0
    while project.uncompared and done != batches:
        progress("Looking for near-duplicates among the earlier articles", min(done * BATCH, total), total)
        texts = dict(older.filter(pk__lte=project.uncompared).values_list("pk", "text")[:BATCH])
        keys = {text: keys_of(text, project.pk) for text in texts.values()}
        with turns.take(), locks.uploads(project.pk):
            rest = min(texts) - 1 if len(texts) == BATCH else 0
            if row.filter(uncompared=project.uncompared).update(uncompared=rest):  # else another import has done it
                holders = holders_of(keys.values())
                with locks.articles(project.pk, [*texts, *holders.values()]):
                    enter(project, list(older.filter(pk__in=texts)), keys, holders)
        project.refresh_from_db(fields=["uncompared"])
        done += 1


def originals(project: Project, labelled: Collection[int]) -> dict[int, int]:
    """For each near-duplicate that is not among the `labelled` articles, the first of its story that is."""
    members = list(project.articles.current().exclude(story=None).order_by("-pk").values_list("pk", "story"))
    firsts = {story: pk for pk, story in members if pk in labelled}
    return {pk: firsts[story] for pk, story in members if pk not in labelled and story in firsts}
