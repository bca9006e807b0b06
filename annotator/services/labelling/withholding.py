"""When a model's output is hidden from a person, for good or until they decide. For suggestions and proposals."""

from collections.abc import Container
from functools import lru_cache
from pathlib import Path

from django.conf import settings
from django.db.models import Q
from django.utils.crypto import salted_hmac
from django.utils.functional import cached_property

from annotator.models import Assignment, BlindingTrial, ModelVersion, Project
from annotator.services.learning import new_languages, versions
from ml.codebooks.mapping import CodebookMapping, mapping
from ml.errors import Refusal
from ml.store.manifest import Manifest
from ml.text.documents import Span
from ml.text.passages import sentences_of

BY_LOT = "This span’s suggestion waits until you have decided, to measure how much the model sways people."
AFTER = "In this project, the model’s choice is shown once you have decided."


@lru_cache(maxsize=8)
def _trained_on(folder: Path) -> frozenset[str]:
    return frozenset(Manifest.read(folder).trained_on)


class _AnyText:
    def __contains__(self, hash: object) -> bool:
        return True


def learned_by(version: ModelVersion) -> Container[str]:
    """The hashes of the texts that a version was trained on. If its manifest is unreadable, every text counts."""
    try:
        return _trained_on(version.folder)
    except Refusal:  # what it predicted before it was damaged is still stored
        return _AnyText()


class Withholding:
    """The rules for one assignment and one model version. Make one for each request: it caches its answers."""

    def __init__(self, assignment: Assignment, version: ModelVersion | None) -> None:
        self.assignment, self.version = assignment, version
        self.article, self.project = assignment.article, assignment.article.project

    @classmethod
    def now(cls, assignment: Assignment) -> "Withholding":
        return cls(assignment, versions.active_version(assignment.article.project))

    @property
    def mapping(self) -> CodebookMapping:
        """From the version's techniques, in which its output is stored, to the project's."""
        return mapping((self.version or self.project).codebook, self.project.codebook)

    @property
    def is_unread(self) -> bool:
        """Whether it is for the article's language that there are no suggestions."""
        is_blind = self.assignment.is_practice or self.article.is_passage
        is_wanted = not is_blind and self.project.suggestions != Project.Suggestions.NEVER
        return is_wanted and new_languages.is_unread(self.version, self.article.written_in)

    @cached_property
    def silence(self) -> str:
        """Why the model's output is never shown on this assignment. Empty if it may be."""
        if self.assignment.is_practice:
            return "There are no suggestions in practice."
        if self.article.is_passage:
            return "This passage checks the model, so the model gives no help."
        if self.project.suggestions == Project.Suggestions.NEVER:
            return "This project works without suggestions."
        if self.is_unread:
            return new_languages.why_unread(self.project, self.version, self.article.written_in)
        if self._would_pass_labels_on():
            return "The model has learned others’ labels on this article, so it makes no suggestions here."
        return ""

    def _would_pass_labels_on(self) -> bool:
        if self.assignment.is_gold or not self.version or self.article.hash not in learned_by(self.version):
            return False
        teachers = Project.objects.filter(Q(pk=self.project.pk) | Q(teaches=self.project.pk))
        same_text = Assignment.objects.filter(article__project__in=teachers, article__hash=self.article.hash)
        return same_text.begun().exclude(pk=self.assignment.pk).exists()

    @property
    def comes_first(self) -> bool:
        """Whether the model's output may be shown before the person has decided."""
        return not self.silence and self.project.suggestions == Project.Suggestions.ALWAYS

    @cached_property
    def share(self) -> float:
        return self.project.withheld_share if self.comes_first and not self.assignment.is_gold else 0

    def by_lot(self, span: Span) -> bool:
        """Whether chance withholds this span's suggestion. One lot serves a sentence, so new edges draw no new one."""
        if not self.share:
            return False
        sentence = sentences_of(self.article.text, Span(span.start, span.start + 1), self.article.written_in)
        lot = salted_hmac("withholding", f"{self.assignment.pk}:{sentence.start}", settings.INSTANCE_SECRET).digest()
        return int.from_bytes(lot[:4]) / 2**32 < self.share

    def until_decided(self, span: Span) -> str:
        """Why a span's suggestion is hidden until the person has decided. Empty if it is not."""
        return AFTER if not self.comes_first else BY_LOT if self.by_lot(span) else ""

    def record(self, span: Span, *, suggested: str, decision: str) -> None:
        """Store a blinding trial, unless the project's share is 0 or 1, which leaves nothing to chance."""
        if 0 < self.share < 1:
            fields = {"version": self.version, "withheld": self.by_lot(span), "suggested": suggested}
            trial = BlindingTrial(assignment=self.assignment, **span._asdict(), decision=decision, **fields)
            BlindingTrial.objects.bulk_create([trial], ignore_conflicts=True)
