"""Store checked articles with their labels, a batch at a time."""

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, cast

from django.utils.text import Truncator

from annotator.db import locks, search_index
from annotator.db.bulk import Growth
from annotator.db.search_index import Read
from annotator.formats.records import Arrivals, Version
from annotator.models import Annotation, Article, Assignment, Edit, Job, Project, Role, Source, User
from annotator.models.articles import Fingerprint
from annotator.services import access
from annotator.services.codebooks import relabelling
from annotator.services.corpus import articles, corrections, imported_labels, near_duplicates
from annotator.services.corpus.import_checks import labelled_size, metadata_size
from annotator.services.corpus.import_report import ADD, KEEP, REPLACE, Options, Report, tally
from annotator.services.corpus.imported_labels import GOLD, Standing, Work
from annotator.services.labelling import article_status, editing
from ml.text.documents import Label, text_hash
from ml.text.resemblance import keys_of

BATCH = 50  # articles; on SQLite, nobody else can save while a batch is written
BATCH_LABELS, BATCH_CHARACTERS = 1_000, 1_000_000
PUBLIC_ID = re.compile("[0-9]{1,30}")  # as PTC's tools expect


def may_make_gold(user: User | None, project: Project) -> bool:
    """Whether this user's imported labels may count as gold. No user means the command line, which may."""
    return user is None or access.has_role(user, project, Role.REVIEWER)


def title_of(text: str) -> str:
    first_line = text.lstrip("\ufeff").lstrip().partition("\n")[0]
    title = " ".join(first_line[:400].split())
    return title if len(title) <= 140 else Truncator(title).chars(140)[:200]


def batches(texts: Iterable[Arrivals]) -> Iterator[list[Arrivals]]:
    batch, labels, characters = [], 0, 0
    for arrivals in texts:
        batch.append(arrivals)
        labels += len(arrivals) + sum(1 + len(version.marks) for one in arrivals for version in one.versions)
        characters += len(arrivals[0].text) + sum(labelled_size(one.marks) + metadata_size(one) for one in arrivals)
        if len(batch) == BATCH or labels > BATCH_LABELS or characters > BATCH_CHARACTERS:
            yield batch
            batch, labels, characters = [], 0, 0
    if batch:
        yield batch


class Ahead(NamedTuple):
    """What takes long to make of a batch, and is made before `Intake.store` takes the write lock."""

    terms: Read  # for the search, of its texts and spans
    keys: dict[str, list[int]]  # by which each text's near-duplicates are found


def read_ahead(batch: Sequence[Arrivals], project: Project) -> Ahead:
    words = []
    for arrivals in batch:
        text, spans = arrivals[0].text, {(*mark[:2], mark.comment) for one in arrivals for mark in one.marks}
        words += [text, *(search_index.span_words(text, *span) for span in spans)]
    return Ahead(search_index.read_ahead(words), {one.text: keys_of(one.text, project.pk) for one, *_ in batch})


class Intake:
    """Stores the articles and labels of one run of an import, and counts them in its report."""

    def __init__(self, job: Job, options: Options, report: Report) -> None:
        self.job, self.options, self.report, self.project = job, options, report, cast(Project, job.project)
        self.is_trusted = may_make_gold(job.user, self.project)
        self.annotator = None if self.is_trusted else job.user
        self.authors = imported_labels.Authors(self.project, via=self.annotator)
        self._growth = Growth(Article, Fingerprint, Source, Assignment, Edit, Annotation)

    def store(self, batch: Sequence[Arrivals], ahead: Ahead) -> None:
        """Store a batch of texts with their sources and labels. Doing it again for the same job changes nothing."""
        texts = {text_hash(arrivals[0].text): arrivals for arrivals in batch}
        with locks.uploads(self.project.pk):
            pks = list(self.project.articles.filter(hash__in=texts).values_list("pk", flat=True))
            holders = near_duplicates.holders_of(ahead.keys[arrivals[0].text] for arrivals in batch)
            with locks.articles(self.project.pk, [*pks, *holders.values()]):
                found = {one.hash: one for one in Article.objects.filter(pk__in=pks).defer("text")}
                created = self._create({hash: arrivals for hash, arrivals in texts.items() if hash not in found})
                likest = near_duplicates.enter(self.project, list(created.values()), ahead.keys, holders)
                self._share_splits(created, texts, likest)
                self._store(texts, found, created, ahead.terms)
            relabelling.catch_up(self.project, self.job.user)

    def _share_splits(
        self, created: dict[str, Article], texts: dict[str, Arrivals], likest: dict[int, Article]
    ) -> None:
        """A near-duplicate goes into the split of the article that it is like, unless its file gives it one."""
        self.report.copies += len(likest)
        for hash, article in created.items():
            if (like := likest.get(article.pk)) is None or like.split == article.split:
                continue
            if _own_split(texts[hash]):
                self.report.astray += 1
            else:
                article.split = like.split
                article.save(update_fields=["split"])

    def _store(
        self, texts: dict[str, Arrivals], found: dict[str, Article], created: dict[str, Article], read: Read
    ) -> None:
        with_labels = any(one.versions for arrivals in texts.values() for one in arrivals)
        pks = [article.pk for article in found.values()]
        standings = imported_labels.standings(pks, self.project.codebook, with_labels=with_labels)

        sources: list[Source] = []
        outdated: list[Source] = []  # from an earlier run of this job, or from an upload that was taken back
        new_work: list[tuple[Article, Work]] = []
        for hash, arrivals in texts.items():
            article = found.get(hash) or created[hash]
            standing = standings[article.pk]
            earlier = [s for s in standing.sources if s.upload_id == self.job.pk and not s.is_taken_back]
            former = [source for source in standing.sources if source.is_taken_back]
            if not earlier:
                self._count_text(arrivals, is_new=hash in created or self._come_again(article, arrivals, standing))
            accepted, has_changed = self._place_labels(article, arrivals, standing, Standing(earlier), read)
            new_work += [(article, work) for work in accepted if work.owner not in standing.assignments]
            own = self._sources(article, arrivals, accepted)
            corrections.keep_corrections(article, own, earlier)
            self._correct(
                article,
                arrivals,
                own,
                [s for s in standing.sources if s.upload_id != self.job.pk and not s.is_taken_back],
            )
            for source in former:
                own[0].metadata = source.metadata | own[0].metadata
            for source, old in zip(own, () if has_changed else earlier, strict=False):
                source.pk, source.replaces = old.pk, old.replaces  # its place among the others tells what is in force
            outdated += [*former, *earlier]
            sources += own
        Source.objects.filter(pk__in=[source.pk for source in outdated]).delete()
        Source.objects.bulk_create(sources)
        search_index.refresh_articles({source.article_id for source in sources}, read)
        if new_work:
            imported_labels.create_work(new_work, self.authors, self.job.user, read)
        if self.job.user_id:  # they hold the labels in their file
            article_status.bar(self.job.user_id, (source.article_id for source in sources if source.submissions))
        for _, work in new_work:
            self._count_labels(work, len(work.marks))
        self._growth.add(len(sources) + sum(len(work.marks) for _, work in new_work))

    def _correct(self, article: Article, arrivals: Arrivals, fresh: list[Source], old: list[Source]) -> None:
        if old:
            mode = self.options.earlier_metadata if self.is_trusted else ADD
            outcome = corrections.correct_by(article, fresh, old, title_of(arrivals[0].title), mode)
            self.report.corrected += outcome.is_corrected
            self.report.reprinted += outcome.is_reprinted

    def _create(self, texts: dict[str, Arrivals]) -> dict[str, Article]:
        wishes = {
            hash: [*[one.external_id for one in arrivals if PUBLIC_ID.fullmatch(one.external_id)][:1], _id_from(hash)]
            for hash, arrivals in texts.items()
        }
        ids = self.project.articles.values_list("public_id", flat=True)
        taken = set(ids.filter(public_id__in=[id for wished in wishes.values() for id in wished]))
        created = {}
        for hash, arrivals in texts.items():
            spare = (str(id) for id in itertools.count(int(wishes[hash][-1])) if not ids.filter(public_id=id).exists())
            id = next(id for id in itertools.chain(wishes[hash], spare) if id not in taken)
            taken.add(id)
            text = arrivals[0].text
            created[hash] = Article(
                project=self.project,
                public_id=id,
                hash=hash,
                title=title_of(arrivals[0].title) or title_of(text),
                length=len(text),
                language=arrivals[0].language.code if arrivals[0].language else "",
                words=arrivals[0].words,
                split=_own_split(arrivals) or _split_from(hash),
                text=text,
            )
        Article.objects.bulk_create(created.values())
        return created

    def _come_again(self, article: Article, arrivals: Arrivals, standing: Standing) -> bool:
        """Update an article that is uploaded again. Returns whether it counts as new: it had been taken back."""
        split = _own_split(arrivals)
        if self.is_trusted and split and split != article.split == _split_from(article.hash):  # a corpus's own wins
            article.split = split
            article.save(update_fields=["split"])
        if was_taken_back := article.archived and all(source.is_taken_back for source in standing.sources):
            articles.set_archived(article=article, archived=False)
        return was_taken_back

    def _place_labels(
        self, article: Article, arrivals: Arrivals, standing: Standing, earlier: Standing, read: Read
    ) -> tuple[list[Work], bool]:
        """The work that is accepted, and whether any of it is new since the `earlier` runs of this job.

        Assignments that exist get their labels here. The others are left to be made in bulk.
        """
        versions = [version for one in arrivals for version in one.versions]
        gold = self.is_trusted and self.options.gold is not False
        planned, contested = imported_labels.plan(versions, standing, self.authors, gold=gold, only=self.annotator)
        due = [work for work in planned if earlier.brought(work.owner) != work.marks.keys()]
        waiting = [work for work in due if self._must_wait(work, standing)]
        self.report.differing += bool(waiting)
        if not waiting and not any(source.labels is not None or source.submissions for source in earlier.sources):
            self._count_versions(versions, contested=contested)
        for work in due:
            if work not in waiting and work.owner in standing.assignments:
                self._add_to_existing(article, work, standing, read)
        return [work for work in planned if work not in waiting], len(due) > len(waiting)

    def _must_wait(self, work: Work, standing: Standing) -> bool:
        """Whether these labels stay out until the uploader says if they replace an earlier upload's or add to them."""
        is_there = work.owner in standing.assignments
        return self.options.earlier_labels == KEEP and is_there and standing.conflicts_with(work)

    def _add_to_existing(self, article: Article, work: Work, standing: Standing, read: Read) -> None:
        assignment, before = standing.assignments[work.owner], standing.brought(work.owner) or set()
        live, outdated = standing.live[assignment.pk], set[Label]()
        # A label that came before and was corrected since must not come back.
        fresh = {label: mark for label, mark in work.marks.items() if label not in before and label not in live}
        if self.options.earlier_labels == REPLACE:
            outdated, corrected = (live & before) - work.marks.keys(), live - before - work.marks.keys()
            overruled = {label for label in fresh if any(label.span.overlap(other.span) for other in corrected)}
            fresh = {label: mark for label, mark in fresh.items() if label not in overruled}
            self.report.replaced += len(outdated)
            self.report.overruled += len(overruled)
        if fresh or outdated or not assignment.revision:
            assignment.article = article
            change, work = editing.Change(assignment, self.job.user), Work(work.author, fresh, work.credit)
            added = imported_labels.import_labels(change, work=work, outdated=outdated, authors=self.authors, read=read)
            self._count_labels(work, added or 0)

    def _sources(self, article: Article, arrivals: Arrivals, planned: list[Work]) -> list[Source]:
        """An article's new sources. The first records all the labels, since an upload is taken back as a whole."""
        distinct = {(one.name, one.external_id, repr(one.metadata)): one for one in arrivals}.values()
        sources = [
            Source(article=article, upload=self.job, name=one.name, external_id=one.external_id, metadata=one.metadata)
            for one in distinct
        ]
        sources[0].labels = next((list(work.marks) for work in planned if work.author is GOLD), None)
        sources[0].submissions = {str(work.author.pk): list(work.marks) for work in planned if work.author}
        sources[0].replaces = self.options.earlier_labels == REPLACE
        return sources

    def _count_text(self, arrivals: Arrivals, *, is_new: bool) -> None:
        # Another author's labels of a text are no second copy of it.
        copies = sum(not one.versions for one in arrivals) + any(one.versions for one in arrivals)
        self.report.imported += is_new
        self.report.known += copies - is_new

    def _count_versions(self, versions: list[Version], *, contested: bool) -> None:
        self.report.clean += bool(versions) and not any(version.marks for version in versions)
        self.report.contested += contested
        for author in {version.author for version in versions} - {""}:
            tally(self.report.authors, author)

    def _count_labels(self, work: Work, count: int) -> None:
        self.report.labels += count
        self.report.gold += count if work.author is GOLD else 0


def _own_split(arrivals: Arrivals) -> str:
    return next((one.split for one in arrivals if one.split), "")


def _id_from(hash: str) -> str:
    """A public id for an article that brings none. It has ten digits, where PTC's ids have nine."""
    return str(10**9 + int(hash[8:20], 16) % (9 * 10**9))


def _split_from(hash: str) -> str:
    return {8: Article.Split.DEV, 9: Article.Split.TEST}.get(int(hash[:8], 16) % 10, Article.Split.TRAIN)
