"""Give arriving articles their language, and correct it later."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property

from annotator.db import locks
from annotator.formats.readers.metadata import LANGUAGE_NAMES
from annotator.formats.records import Arrivals, Incoming
from annotator.models import Article, Job, Project, ProposalScan
from annotator.services.corpus.corrections import require_few
from ml.text.detection import detect
from ml.text.languages import UNKNOWN, Language, named
from ml.text.stored_text import fold

BATCH = 50


def _declared(incoming: Incoming) -> Language | None:
    if incoming.language is not None:
        return incoming.language
    # NA is how R and pandas write a missing value, and only by chance the code of Nauru.
    values = (value for key, value in incoming.metadata.items() if fold(key) in LANGUAGE_NAMES and value != "NA")
    return next(filter(None, map(named, values)), None)


class ArrivingLanguages:
    """For one run of an import. A text's language is the declared one, else the detected one, else the usual one."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._clear: Counter[Language] = Counter()  # in this run so far

    def settle(self, batch: Sequence[Arrivals]) -> None:
        """Set `language`, and `words` on each text's first arrival. It is slow, so call it before taking a lock."""
        unclear = []
        for arrivals in batch:
            first = arrivals[0]
            first.language = next((one for one in map(_declared, arrivals) if one is not None), None)
            if first.language is None:
                detection = detect(first.text)
                first.language = detection.language
                if not detection.language:
                    unclear.append((first, detection))
            self._clear[first.language] += 1
        guesses = Counter(detection.decide() for _, detection in unclear)
        for first, detection in unclear:
            first.language = detection.decide([named(first.page_language), *self._usual(guesses)])
        for first, *others in batch:
            first.words = (first.language or UNKNOWN).count_words(first.text)
            for other in others:
                other.language = first.language

    def _usual(self, guesses: Counter[Language]) -> Iterator[Language]:
        """The project's setting, then its articles' languages from the commonest down, then what this batch may be."""
        yield Language(self._project.language)
        for counts in (self._stored + self._clear, guesses):
            yield from (language for language, _ in counts.most_common())

    @cached_property
    def _stored(self) -> Counter[Language]:
        return Counter(self._project.articles.by_language())


def correct(*, project: Project, articles: Sequence[int], language: Language) -> None:
    """Give the project's articles with these ids a language.

    Their words are counted again, and what a model found in them is dropped, as it read them in the wrong language.
    """
    require_few(articles)
    wrong = project.articles.exclude(language=language.code)
    for start in range(0, len(articles), BATCH):
        texts = wrong.filter(pk__in=articles[start : start + BATCH]).values_list("pk", "text")
        words = {pk: language.count_words(text) for pk, text in texts}
        with locks.articles(project.pk, list(words)):
            for pk in words:
                Article.objects.filter(pk=pk).update(language=language.code, words=words[pk], worth=None)
            ProposalScan.objects.filter(article__in=words).delete()
            project.jobs.filter(kind=Job.Kind.PREPARE, subject__in=words).exclude(finished_at=None).delete()
