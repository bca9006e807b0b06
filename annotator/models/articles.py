"""Articles, and the sources that record each arrival of one."""

from typing import Any, Self

import numpy as np
from django.db import models
from django.db.models import Count, Q
from numpy.typing import NDArray

from annotator.models.people import Project
from annotator.models.search import ArticleTerms
from ml.text.languages import ENGLISH, Language
from ml.text.phrases import Query, require_readable
from ml.text.stored_text import storable

CURRENT = Q(archived=False)
IN_QUEUE = Q(archived=False, vacant=True)


class Joined(models.Aggregate):
    """An aggregate that joins numbers into one string, with commas between them."""

    function, output_field = "GROUP_CONCAT", models.TextField()

    def as_postgresql(self, *arguments: Any) -> Any:
        return self.as_sql(*arguments, template="STRING_AGG(%(expressions)s::text, ',')")


def _ids(rows: models.QuerySet[Any]) -> NDArray[np.int64]:
    """The rows' ids, fetched as one string, since 100,000 rows would take longer to fetch than to find."""
    return np.fromstring(rows.aggregate(ids=Joined("pk"))["ids"] or "", dtype=np.int64, sep=",")


class ArticleQuerySet(models.QuerySet["Article"]):
    def current(self) -> Self:
        return self.filter(CURRENT)

    def settled(self) -> Self:
        return self.current().filter(status__in=SETTLED)

    def by_status(self) -> dict[str, int]:
        """How many current ones have each status."""
        return dict(self.current().values_list("status").annotate(Count("pk")))

    def by_language(self) -> dict[Language, int]:
        """How many current ones are in each language, the commonest first."""
        counts = self.current().values_list("language").annotate(count=Count("pk")).order_by("-count", "language")
        return {Language(code): count for code, count in counts}

    def in_language(self, language: Language | None) -> Self:
        """With None, all of them."""
        return self if language is None else self.filter(language=language.code)

    def exercises(self) -> Self:
        chosen = Article.objects.filter(for_practice=True)  # apart, or SQLite would go through all gold articles
        return self.current().filter(pk__in=chosen.values("pk"), status=Article.Status.GOLD)

    def waiting(self) -> Self:
        """Those that the queue can hand out."""
        return self.filter(IN_QUEUE, status__in=UNFINISHED)

    def passed_over(self) -> Self:
        """The copies that the queue does not hand out. Nobody has marked anything in them."""
        return self.current().filter(is_copy=True, status=Article.Status.NEW, vacant=False)

    def _found(self, words: str) -> tuple[models.QuerySet[ArticleTerms], Self]:
        words = storable(words)
        return ArticleTerms.objects.filter(terms__has=Query(words).wanted), self.filter(public_id=words)

    def matching(self, words: str) -> Self:
        """Articles with all these words in their text or their files' names, or with this id.

        Words in quotation marks must stand in a row in the text. That raises a Refusal if too many have to be read.
        """
        if Query(storable(words)).has_phrases:
            return self.filter(pk__in=self.ids_matching(words))
        by_words, by_id = self._found(words)
        return self.filter(Q(pk__in=by_words.values("pk")) | Q(pk__in=by_id.values("pk")))

    def ids_matching(self, words: str) -> list[int]:
        """All of them, in order. For a common word, either database takes twice as long to intersect the two."""
        own, found = np.sort(_ids(self)), np.concatenate([_ids(rows) for rows in self._found(words)])
        pks: list[int] = own[np.isin(own, found)].tolist()
        if not (query := Query(storable(words))).has_phrases:
            return pks
        require_readable(pks)
        texts = Article.objects.filter(pk__in=pks).order_by("pk").values_list("pk", "text")
        return [pk for pk, text in texts.iterator(200) if query.is_in(text)]


class Article(models.Model):
    class Split(models.TextChoices):
        TRAIN = "train", "Training"
        DEV = "dev", "Comparing models"
        TEST = "test", "A final test"

    class Status(models.TextChoices):
        NEW = "new", "To do"
        STARTED = "started", "In progress"
        AWAITING = "awaiting", "Awaits another"
        DISPUTED = "disputed", "To review"
        SUBMITTED = "submitted", "Submitted"
        GOLD = "gold", "Final"

    project = models.ForeignKey(Project, models.PROTECT, related_name="articles")
    public_id = models.CharField(max_length=40)  # in exports; digits only, as PTC's tools expect
    hash = models.CharField(max_length=64)
    title = models.CharField(max_length=200)
    length = models.PositiveIntegerField()
    language = models.CharField(max_length=2, blank=True, default=ENGLISH.code)  # ISO 639-1; empty if unknown
    words = models.PositiveIntegerField()  # as its language counts them
    split = models.CharField(max_length=8, choices=Split)
    archived = models.BooleanField(default=False)
    is_passage = models.BooleanField(default=False)  # of a check sample, and no article of the corpus
    for_practice = models.BooleanField(default=False)
    wanted = models.PositiveSmallIntegerField(null=True)  # how many people are to label it, if not the project's number
    # These four follow from the assignments; `article_status.refresh_statuses` keeps them.
    status = models.CharField(max_length=16, choices=Status, default=Status.NEW)
    settled = models.OneToOneField("Assignment", models.PROTECT, null=True, related_name="settles")
    vacant = models.BooleanField(default=True)  # fewer people have it than it needs
    first_settled_at = models.DateTimeField(null=True)
    worth = models.FloatField(null=True)  # how much the model would learn from it; null until it is ranked
    story = models.BigIntegerField(null=True)  # the same number for near-duplicates; null where it has none
    is_copy = models.BooleanField(default=False)  # a current article that came earlier has its story
    created_at = models.DateTimeField(auto_now_add=True)
    text = models.TextField()  # never changes

    objects = ArticleQuerySet.as_manager()

    class Meta:
        constraints = (
            models.UniqueConstraint(fields=["project", "hash"], name="same_text_is_one_article"),
            models.UniqueConstraint(fields=["project", "public_id"], name="one_article_per_public_id"),
        )
        indexes = (
            # Lists and counts read these four alone: a row, with its text, takes a page of its own.
            models.Index(fields=["project", "id", "archived"], condition=CURRENT, name="current_articles"),
            models.Index(fields=["project", "id", "archived"], condition=Q(archived=True), name="archived_articles"),
            models.Index(
                fields=["project", "status", "id", "archived", "vacant", "first_settled_at"],
                condition=CURRENT,
                name="articles_by_status",
            ),
            models.Index(
                fields=["project", "language", "id", "archived"], condition=CURRENT, name="articles_by_language"
            ),
            models.Index(fields=["story"], condition=Q(story__isnull=False), name="articles_by_story"),
            models.Index(fields=["project", "status"], condition=CURRENT & Q(is_copy=True), name="copies"),
            models.Index(fields=["project"], condition=Q(for_practice=True), name="practice_articles"),
            models.Index(fields=["project", "status", "hash"], condition=IN_QUEUE, name="queue_by_lot"),
            models.Index(fields=["project", "status", "-worth", "id"], condition=IN_QUEUE, name="queue_by_worth"),
        )

    @property
    def written_in(self) -> Language:
        return Language(self.language)

    def near_duplicates(self) -> "ArticleQuerySet":
        return (
            Article.objects.current().filter(story=self.story).exclude(pk=self.pk)
            if self.story
            else Article.objects.none()
        )

    def people_wanted(self, project: Project) -> int:
        """How many people are to label it. The text's hash picks which get two, so raising the share only adds some."""
        lot = int(self.hash[20:24], 16) / 16**4  # the digits before these decide the split, the id and the random order
        return self.wanted or max(project.people_per_article, 2 if lot < project.doubled else 1)


UNFINISHED = (Article.Status.NEW, Article.Status.STARTED, Article.Status.AWAITING)  # somebody has yet to label it
SETTLED = (Article.Status.SUBMITTED, Article.Status.GOLD)


class Fingerprint(models.Model):
    """One of the keys by which an article's near-duplicates find it. A key stays with the first article that has it."""

    key = models.BigIntegerField(primary_key=True)
    article = models.ForeignKey(Article, models.CASCADE, related_name="+")


class Source(models.Model):
    """One arrival of an article. Keeping each lets an upload be taken back without touching another's share."""

    article = models.ForeignKey(Article, models.PROTECT, related_name="sources")
    upload = models.ForeignKey("Job", models.PROTECT, related_name="sources")
    name = models.TextField()
    external_id = models.TextField(blank=True)
    metadata = models.JSONField(default=dict)
    # Its corrections in order, as [field, the value before or null, the id of the upload that made it or null].
    corrections = models.JSONField(default=list)
    labels = models.JSONField(null=True)  # [start, end, technique] rows; null where it came unlabelled
    submissions = models.JSONField(default=dict)  # the same, by imported author's id, of labels that are not gold
    replaces = models.BooleanField(default=False)  # its labels took the place of those from earlier sources
    is_taken_back = models.BooleanField(default=False)  # it stays only for its metadata, as its article has stayed

    class Meta:
        ordering = ("id",)

    @property
    def file_name(self) -> str:
        return self.name.rpartition("/")[2]
