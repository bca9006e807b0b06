"""Ask the worker about a text that is not kept.

The text waits in a file of its own, never in the database, whose free pages and backups would hold it for long.
"""

import time
import uuid
from collections.abc import Sequence
from pathlib import Path
from threading import BoundedSemaphore

from annotator.models import Job, Project, User
from annotator.services import access
from annotator.services.jobs import jobs
from annotator.services.labelling import suggestions, withholding
from annotator.services.learning import new_languages, versions
from ml.errors import Refusal
from ml.text.detection import detect
from ml.text.documents import Span, text_hash
from ml.text.languages import Language

# People who are labelling wait for the same worker.
LONGEST = 100_000  # characters
MOST_SPANS = 200
MOST_AT_ONCE = 4  # for each user
POLL = 0.05  # seconds

_waiting_room = BoundedSemaphore(3)  # each who waits holds one of the web server's few threads


def start(
    *, project: Project, user: User, text: str, spans: Sequence[Span] | None, language: Language | None = None
) -> Job:
    """Queue a job that classifies the `spans` of a text. Without `spans`, the model looks for its own.

    Without a `language`, it is detected as a new article's is.
    """
    for span in spans or ():
        span.check(text)
    if not text.strip():
        raise Refusal("The text is white space alone.")
    version = versions.active_version(project)
    if language is None:
        found = detect(text)
        language = found.language or found.decide([Language(project.language), *project.articles.by_language()])
    if new_languages.is_unread(version, language):
        raise Refusal(new_languages.why_unread(project, version, language))
    if (obstacle := suggestions.obstacle(project, version)) or version is None:
        raise Refusal(obstacle.message if obstacle else "There is no model yet.")
    if spans is None and (reason := versions.why_no_finder(version)):
        raise Refusal(f"{reason} Give the `spans` that it is to classify.")
    hash = text_hash(text)
    if hash in withholding.learned_by(version) and access.still_to_label(user, project).filter(hash=hash).exists():
        raise Refusal("You have yet to label this article, and the model has learned labels on it.")
    if user.jobs.unfinished().filter(kind=Job.Kind.ANALYSE).count() >= MOST_AT_ONCE:
        raise Refusal(f"You have {MOST_AT_ONCE} analyses waiting. Send the next when one has ended.")
    params = {"file": uuid.uuid4().hex, "version": version.pk, "spans": spans, "language": language.code}
    jobs.texts_folder().mkdir(exist_ok=True)
    (jobs.texts_folder() / str(params["file"])).write_bytes(text.encode())
    return jobs.enqueue(Job.Kind.ANALYSE, project=project, user=user, title=str(version), params=params)


def text_file(job: Job) -> Path:
    return Path(jobs.texts_folder(), job.params["file"])


def wait_for(job: Job, seconds: float) -> None:
    """Wait up to `seconds` for the job to end, or not at all if too many requests are waiting already."""
    if not _waiting_room.acquire(blocking=False):
        return
    try:
        deadline = time.monotonic() + seconds
        while not job.is_finished and time.monotonic() < deadline:
            time.sleep(POLL)
            job.refresh_from_db()
    finally:
        _waiting_room.release()
