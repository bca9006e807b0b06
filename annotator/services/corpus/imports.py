"""Bring articles into a project: from files, pasted, or as samples."""

import shutil
import tempfile
import uuid
from contextlib import closing
from dataclasses import asdict, replace
from datetime import timedelta
from itertools import chain
from pathlib import Path
from typing import cast

from django.db import transaction
from django.db.models import Q
from django.utils import timezone
from django.utils.text import Truncator

from annotator.db import locks
from annotator.db.bulk import Turns
from annotator.formats.files import Entry, Upload, entries
from annotator.formats.readers import marks
from annotator.formats.readers.corpus import is_corpus
from annotator.formats.readers.dates import Dates
from annotator.formats.readers.label_files import LabelFiles
from annotator.formats.readers.metadata import with_origin
from annotator.formats.reading import read_upload
from annotator.formats.records import Incoming, Note
from annotator.formats.staging import Staging
from annotator.models import Article, Job, Project, Source, User
from annotator.services.corpus import near_duplicates, previews, taking_back, unknown_techniques
from annotator.services.corpus.article_languages import ArrivingLanguages
from annotator.services.corpus.corrections import API, PASTED
from annotator.services.corpus.import_checks import Checks
from annotator.services.corpus.import_report import (
    EARLIER_LABELS,
    EARLIER_METADATA,
    KEEP,
    Options,
    Report,
    all_storable,
)
from annotator.services.corpus.imported_articles import Intake, batches, may_make_gold, read_ahead, title_of
from annotator.services.corpus.taking_back import take_back
from annotator.services.corpus.uploads import uploads_folder
from annotator.services.jobs import jobs
from ml.errors import Refusal
from ml.progress import Progress, silent
from ml.store.folders import new_folder, require_room
from ml.text.documents import text_hash
from ml.text.languages import ENGLISH, Language
from ml.text.stored_text import plain_line_ends, storable

__all__ = ["EARLIER_LABELS", "EARLIER_METADATA", "Options", "Report", "may_make_gold", "take_back"]

SAMPLES = Path(__file__).parents[2] / "samples"
KEEP_FILES = timedelta(days=7)  # of an import that may be run again
NOT_KEPT = "The files of this upload are no longer kept. Upload them again: nothing will be doubled."
NO_CORPUS = (
    "These files are not the Propaganda Techniques Corpus: it has texts named like article111.txt, and files of "
    "their labels. Nothing was added. Other files go under “Upload files”."
)
UNCLEAR_DATES = "dates such as 01/02/2024 could have the day or the month first, so they were kept as they are written"


def start_import(
    *, project: Project, user: User | None, upload: Upload, received: bool, options: Options | None = None
) -> Job:
    """Queue an import and return its job. Files that the server `received` wait for it in the data folder."""
    if project.archived:
        raise Refusal(f"“{project}” is archived. Restore it first.")
    if not upload:
        raise Refusal("There is no file to import.")
    options = _checked(options or Options(), user, project)
    folder = uuid.uuid4().hex if received else ""
    if received:
        with new_folder(uploads_folder() / folder) as draft:
            upload = [(name, Path(path.rename(draft / str(n)).name)) for n, (name, path) in enumerate(upload)]
    tops = list(dict.fromkeys(storable(name).split("/")[0] for name, _ in upload))
    title = Truncator(tops[0][:400]).chars(120)[:160] + (f" and {len(tops) - 1:,} more" if tops[1:] else "")
    files = [[storable(name), str(path)] for name, path in upload]
    params = {"folder": folder, "files": files, "options": asdict(options)}
    return jobs.enqueue(Job.Kind.IMPORT, send=received, project=project, user=user, title=title, params=params)


def _checked(options: Options, user: User | None, project: Project) -> Options:
    if options.gold and not may_make_gold(user, project):
        raise Refusal("Only a reviewer or an admin can import labels as final.")
    techniques = {name: meant and project.codebook.identify(meant) for name, meant in options.techniques.items()}
    gold = may_make_gold(user, project) if options.gold is None else options.gold
    return Options(**all_storable(asdict(replace(options, gold=gold, techniques=techniques))))


def options_of(job: Job) -> Options:
    return Options(**job.params.get("options", {}))


@transaction.atomic
def import_again(*, job: Job, user: User, options: Options | None = None) -> Job:
    """Run an import once more on its kept files, with answers to what it asked. What is in stays as it is."""
    job = Job.objects.select_for_update().get(pk=job.pk)
    if not job.is_finished:
        raise Refusal("This import is still running.")
    if taking_back.is_under_way(job):
        raise Refusal("This upload was taken back in part. Take back the rest first.")
    if not job.params or not all(path.exists() for _, path in _files(job)):
        raise Refusal(NOT_KEPT)
    project, report, before = cast(Project, job.project), Report(**job.report), options_of(job)
    given = options or Options()
    given = _checked(replace(given, gold=before.gold if given.gold is None else given.gold), user, project)
    _checked(given, job.user, project)  # the labels stay the uploader's, whoever answers for them
    text_column, columns = given.text_column or before.text_column, given.columns
    earlier_labels = given.earlier_labels
    if earlier_labels == KEEP and not report.taken_back:
        earlier_labels = before.earlier_labels
    if not report.taken_back and taking_back.articles_in(job).exists():
        used = {table["name"]: table["column"] for table in report.tables if table["column"]}
        answered = [(before.techniques, given.techniques), (used, given.columns)]
        is_changed = any(old.get(key, value) != value for old, new in answered for key, value in new.items())
        is_changed |= before.fields | given.fields != before.fields
        if is_changed or given.gold != before.gold or before.earlier_labels not in (KEEP, earlier_labels):
            raise Refusal("Part of this upload came in with other choices. Take it back first.")
        waiting = {table["name"]: given.text_column for table in report.open_tables if given.text_column}
        text_column, columns = before.text_column, waiting | columns
    elif given.text_column:
        before = replace(before, columns={})
    techniques = before.techniques | given.techniques
    merged = replace(
        given,
        text_column=text_column,
        techniques=techniques,
        columns=before.columns | columns,
        earlier_labels=earlier_labels,
        earlier_metadata=given.earlier_metadata or ("" if report.taken_back else before.earlier_metadata),
        date_order=given.date_order or before.date_order,
        fields=before.fields | given.fields,
    )
    jobs.restart(job, params=job.params | {"options": asdict(merged)}, report=asdict(report.carried_over()))
    return Job.objects.get(pk=job.pk)


def run_import(job: Job, progress: Progress) -> None:
    """Do an import's job. It reads all files before it stores any, so an upload past a limit stores nothing."""
    if taking_back.is_under_way(job):
        taking_back.go_on(job, progress)
        if not unknown_techniques.finish_switching(job):
            return
    project, options, report = cast(Project, job.project), options_of(job), Report(**job.report).carried_over()
    shutil.rmtree(_scratch(job), ignore_errors=True)  # an attempt that was killed leaves it
    _scratch(job).mkdir()
    with marks.knowing(project.codebook):
        if options.preview:
            with tempfile.TemporaryDirectory(dir=_scratch(job), ignore_cleanup_errors=True) as folder:
                report.previews = previews.of(project, _files(job), options, Path(folder), progress)
        if not report.previews:
            with tempfile.TemporaryDirectory(dir=_scratch(job), ignore_cleanup_errors=True) as folder:
                _import(job, options, report, Path(folder), progress)
    jobs.record(job, report=vars(report))
    shutil.rmtree(_scratch(job), ignore_errors=True)
    if not (report.imported or report.known or report.refused or report.previews):
        raise Refusal("The upload holds no article.")


def _import(job: Job, options: Options, report: Report, scratch: Path, progress: Progress) -> None:
    project, dates, label_files, turns = cast(Project, job.project), Dates(options.date_order), LabelFiles(), Turns()
    checks, intake = Checks(project, options, report), Intake(job, options, report)
    with closing(Staging(scratch / "articles")) as staging:
        for item in read_upload(_files(job), options.choices, scratch, progress):
            if not isinstance(item, Incoming):
                report.note(item)
                continue
            label_files.see(item)
            try:
                checks.check(item)
            except Refusal as refusal:
                report.note(item.problem(str(refusal)))
            else:
                dates.see(item)
                require_room(scratch)
                staging.stage(item)

        near_duplicates.catch_up(project, progress)
        done, total, languages = 0, len(staging), ArrivingLanguages(project)
        for batch in batches(staging.texts()):
            progress("Importing", done, total)
            require_room(scratch)
            for incoming in chain.from_iterable(batch):
                label_files.settle(incoming)
            sound = list(chain.from_iterable(map(checks.sound, batch)))
            languages.settle(sound)
            for one in (one for one in chain.from_iterable(sound) if not dates.settle(one)):
                report.unclear_dates += 1
                report.note(Note(f"{one.name}: {UNCLEAR_DATES}."))
            ahead = read_ahead(sound, project)
            for part in turns.parts(sound):
                with turns.take():
                    intake.store(part, ahead)
                    jobs.record(job, report=vars(report))
            done += len(batch)


def discard(job: Job) -> None:
    """End an upload that waits at its preview. Nothing of it was stored, and the upkeep deletes its files."""
    waiting = Job.objects.filter(pk=job.pk, state=Job.State.DONE, report__previews__0__isnull=False)
    if not waiting.update(state=Job.State.CANCELLED, report=asdict(Report(is_discarded=True))):
        raise Refusal("This upload no longer waits at its preview.")


def require_corpus(upload: Upload) -> None:
    """Refuse files that are not in PTC's layout."""
    if not is_corpus(entry.path for entry in entries(upload) if isinstance(entry, Entry)):
        raise Refusal(NO_CORPUS)


def _files(job: Job) -> Upload:
    """An import's files. Received ones are named from the data folder, which may have moved; others are absolute."""
    folder = uploads_folder() / job.params["folder"]
    return [(name, folder / path) for name, path in job.params["files"]]


def _scratch(job: Job) -> Path:
    return uploads_folder() / f"reading-{job.pk}"


def clear_finished_uploads() -> None:
    """Delete the files of finished imports.

    They stay for KEEP_FILES where the import may be run again: it did not end well, or it read labels or tables.
    """
    asks = ("labels", "replaced", "differing", "reprinted", "unclear_dates")
    is_plain = Q(report__tables=[], report__previews=[], report__unknown_techniques={})
    is_plain &= Q(**{f"report__{count}": 0 for count in asks})
    is_final = is_plain & Q(state=Job.State.DONE, report__taken_back=False) | Q(report__is_discarded=True)
    kept = Job.objects.filter(kind=Job.Kind.IMPORT, params__has_key="files")
    due = kept.filter(is_final | Q(finished_at__lt=timezone.now() - KEEP_FILES))
    for job in due:
        if due.filter(pk=job.pk).update(params={}):  # unless it was started again just now
            delete_files(job)


def delete_files(job: Job) -> None:
    """Those that the server received for an import."""
    shutil.rmtree(_scratch(job), ignore_errors=True)
    if job.params["folder"]:
        shutil.rmtree(uploads_folder() / job.params["folder"], ignore_errors=True)


def add_pasted(*, project: Project, user: User, text: str, metadata: dict[str, str]) -> tuple[Article, Report]:
    """Add a pasted text. Returns its article, and a report that tells whether it is new or was mended."""
    incoming = Incoming(PASTED, plain_line_ends(text), metadata=metadata)
    job = _Addition(project, user, [incoming]).store(f"Pasted: {title_of(incoming.text)}")
    return job.sources.get().article, Report(**job.report)


def add_text(
    *,
    project: Project,
    user: User,
    text: str,
    metadata: dict[str, str],
    external_id: str = "",
    language: Language | None = None,
    date_order: str = "",
) -> tuple[Article, bool]:
    """Add a text from the API, exactly as it is. Returns its article, and whether that is new.

    A repeated call writes nothing.
    """
    metadata = with_origin(metadata)
    incoming = Incoming(API, text, external_id=external_id, language=language, metadata=metadata, is_exact=True)
    addition = _Addition(project, user, [incoming], date_order)
    known = Source.objects.filter(article__project=project, article__hash=text_hash(incoming.text), name=incoming.name)
    with locks.uploads(project.pk):
        for source in known.filter(is_taken_back=False).select_related("article"):
            if (source.external_id, source.metadata) == (incoming.external_id, incoming.metadata):
                return source.article, False
        job = addition.store(f"API: {title_of(incoming.text)}")
    return job.sources.get().article, bool(job.report["imported"])


def add_samples(*, project: Project, user: User) -> Article:
    """Add the sample articles, and return the first. None is held out, so a first retraining can use them all."""
    about = {"outlet": "Invented sample"}
    samples = [
        Incoming(path.name, path.read_text("utf-8"), split=Article.Split.TRAIN, language=ENGLISH, metadata=about)
        for path in sorted(SAMPLES.glob("*.txt"))
    ]
    return _Addition(project, user, samples).store("Sample articles").sources.all()[0].article


class _Addition:
    """A few texts that are imported within the request. They are checked at once, before any lock is taken."""

    def __init__(self, project: Project, user: User, items: list[Incoming], date_order: str = "") -> None:
        self._project, self._user, self._report = project, user, Report()
        checks = Checks(project, Options(), self._report)
        for incoming in items:
            checks.check(incoming)
        self._batch = [arrivals for incoming in items for arrivals in checks.sound([incoming])]
        if self._report.problems:
            raise Refusal(self._report.problems[0]["cause"])
        ArrivingLanguages(project).settle(self._batch)
        for incoming in items:
            Dates(date_order).settle(incoming)
        near_duplicates.catch_up(project, silent, batches=1)
        self._ahead = read_ahead(self._batch, project)

    @transaction.atomic
    def store(self, title: str) -> Job:
        job = self._project.jobs.create(
            kind=Job.Kind.IMPORT, state=Job.State.DONE, user=self._user, title=title[:200], finished_at=timezone.now()
        )
        Intake(job, Options(), self._report).store(self._batch, self._ahead)
        job.report = asdict(self._report)
        job.save(update_fields=["report"])
        return job
