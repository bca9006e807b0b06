"""Check samples: passages that are drawn by lot and labelled blind, to correct a model's rates."""

from django.db import models

from annotator.models.articles import Article
from annotator.models.codebooks import UnderCodebook
from annotator.models.people import Project, User
from annotator.models.versions import ModelVersion


class CheckSample(UnderCodebook):
    """Its articles, its model and its codebook are fixed at the draw."""

    project = models.ForeignKey(Project, models.PROTECT, related_name="check_samples")
    user = models.ForeignKey(User, models.PROTECT, related_name="+")
    version = models.ForeignKey(ModelVersion, models.PROTECT, null=True, related_name="+")  # whose count helps
    grouping = models.JSONField()  # the fields of a `Grouping`
    is_whole = models.BooleanField()  # it has all of that grouping's groups
    # For each group: its `values`, and of the articles that were not settled their number, `passages`, `words` and the
    # model's count by technique (`helper`). `settled` has the ids of the others.
    strata = models.JSONField()
    is_open = models.BooleanField(default=True)  # the queue hands its passages out
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ("-pk",)


class Passage(models.Model):
    """A drawn passage. It is labelled as an `article` of its own, which is archived so that it counts nowhere else."""

    sample = models.ForeignKey(CheckSample, models.PROTECT, related_name="passages")
    article = models.OneToOneField(Article, models.CASCADE, related_name="passage")
    source = models.ForeignKey(Article, models.PROTECT, related_name="drawn_passages")
    start = models.PositiveIntegerField()  # in the source's text
    stratum = models.PositiveIntegerField()
    words = models.FloatField()  # its share of the source's, by its characters
    helper = models.JSONField()  # the model's count by technique

    @property
    def before(self) -> str:
        return self.source.text[: self.start]

    @property
    def after(self) -> str:
        return self.source.text[self.start + self.article.length :].lstrip()
