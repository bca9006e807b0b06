"""A small team's work, made through the services, with rows in every table.

The texts are the built-in samples and the starter's passages. The labels are model-labelled: the people are accounts
that this file acts as.
"""

import json
from unittest import mock

from django.contrib.auth.hashers import make_password
from django.test import Client
from django.urls import reverse

from annotator import worker
from annotator.models import Job, Role, User
from annotator.models.likely_mistakes import LikelyMistake
from annotator.services.corpus import imports
from annotator.services.findings import check_samples, stored_reports
from annotator.services.findings.grouping import Grouping
from annotator.services.jobs import jobs, sweeper, workers
from annotator.services.labelling import editing, precedents, proposals, suggestions
from annotator.services.labelling.withholding import Withholding
from annotator.services.learning import damaged_models, likely_mistakes, training, versions
from annotator.services.team import credentials, people, queue, reviews, tokens
from benchmarks.harness import PASSWORD
from ml.codebooks import edits
from ml.codebooks.files import built_in
from ml.codebooks.starter import starter_documents
from ml.errors import Damaged
from ml.measures.mistakes import DoubtedLabel
from ml.proposals import Proposal
from propaganda_app import celery
from tests.annotator.codebooks.conftest import edit
from tests.annotator.conftest import at, change, configure, label, run_queued

LOADED, NAME_CALLING, SLOGANS = "Loaded_Language", "Name_Calling,Labeling", "Slogans"
QUEUED_TEXT = "Waiting in line\n\nThis upload had not been read when the folder was put away."


def make(scratch):
    """Returns the project."""
    project = people.default_project()
    admin = _join(people.invite_first_admin(), "admin")
    roles = {"ada": Role.ANNOTATOR, "ben": Role.ANNOTATOR, "rey": Role.REVIEWER}
    ada, ben, rey = (_join(people.invite(project=project, role=role, made_by=admin), n) for n, role in roles.items())
    people.invite(project=project, role=Role.ANNOTATOR, note="Zoë", made_by=admin)
    credentials.make_password_link(user=ben, made_by=admin)
    tokens.make(user=ada, name="notebook", read_only=True)
    for password in (PASSWORD, "a wrong one"):
        Client(HTTP_HOST="localhost").post(reverse("sign-in"), {"username": "ada", "password": password})

    celery.declare_queues()
    for name in celery.QUEUES:
        workers.beat(name)
    _import_labels(scratch, project, admin)
    version = _train(project, admin)
    configure(project, people_per_article=2, withheld=0.5)
    article = imports.add_samples(project=project, user=admin)
    _review(article, rey, _label(article, ada, LOADED), _label(article, ben, NAME_CALLING))
    _leave_unfinished(project, ada)
    _survey(project, article, version, rey)
    _check(project, rey, ben)
    _change_codebook(project, admin)
    sweeper.sweep()
    _upload(scratch, project, ada, "queued.txt", QUEUED_TEXT)
    return project


def _join(token, name):
    user = User(username=name, password=make_password(PASSWORD))
    people.accept_invitation(invitation=people.find_invitation(token), user=user)
    return user


def _upload(scratch, project, user, name, content, **options):
    (scratch / name).write_text(content, "utf-8")
    upload = [(name, scratch / name)]
    imports.start_import(project=project, user=user, upload=upload, received=True, options=imports.Options(**options))


def _line(number, split, annotator="model"):
    """An article of six passages."""
    text, spans = f"Example passages {number}", []
    for passage in starter_documents(built_in())[number::40][:6]:
        text += "\n\n"
        for start, end, technique in passage.labels:
            spans += [{"start": len(text) + start, "end": len(text) + end, "technique": technique}]
        text += passage.text
    record = {"text": text, "split": split, "spans": [span | {"annotator": annotator} for span in spans]}
    return json.dumps(record | {"outlet": "Invented sample", "date": "2024-02-29"}) + "\n"


def _import_labels(scratch, project, admin):
    gold = "".join(_line(number, "train") for number in range(5))
    _upload(scratch, project, admin, "gold.jsonl", gold, gold=True)
    _upload(scratch, project, admin, "submitted.jsonl", _line(5, "test", "another model"), gold=False)
    reference = people.reference_project(project=project, user=admin)
    _upload(scratch, reference, admin, "reference.jsonl", _line(6, "dev"), gold=True)
    run_queued()


def _train(project, admin):
    """The starter, a version that is marked as damaged, and the active one, which has a span finder."""
    worker.run_job(versions.ensure_starter().pk)
    job = training.start_training(project=project, user=admin, recipe="quick")
    worker.run_job(job.pk)
    version = Job.objects.get(pk=job.pk).version
    copy = versions.install(project=project, folder=versions.starter().folder)
    damaged_models.record(copy, Damaged("Its heads.safetensors could not be read."))
    versions.activate(project=project, version=version, user=admin)
    return version


def _label(article, user, decision):
    work = queue.take(article=article, user=user)
    quotes = {"cruel and ruinous": decision, "pampered pen-pusher": NAME_CALLING, "No levy, no surrender!": SLOGANS}
    for quote, technique in quotes.items():
        editing.mark_span(change(work), **at(work, quote))
        span = at(work, quote)["span"]
        jobs.enqueue(Job.Kind.SUGGEST, project=article.project, subject=work.pk)
        run_queued()
        shown = suggestions.Adviser(Withholding.now(work)).suggest(span, ask=False)
        label(work, quote, technique, suggestion=None if isinstance(shown, suggestions.Waiting) else shown)
        suggestions.Adviser(Withholding.now(work)).suggest(span, ask=False)
    label(work, "three years", "none")
    editing.note_span(change(work), **at(work, "cruel and ruinous"), comment="Or “ruinous” alone? 🤔", unsure=True)
    editing.delete_span(change(work), **at(work, "No levy, no surrender!"))
    editing.undo(change(work))
    editing.submit(change(work))
    return work


def _review(article, reviewer, first, second):
    reviews.send_back(article=article, reviewer=reviewer, work=[second], comment="Look at the first line again.")
    editing.submit(change(second))
    reviews.take_agreed(reviews.change_of_gold(article, reviewer))
    for point in reviews.Review(article).unsettled:
        reviews.rule(reviews.change_of_gold(article, reviewer), key=point.key, choice=f"as-{first.pk}")
    reviews.finish(reviews.change_of_gold(article, reviewer))


def _check(project, reviewer, user):
    """A check sample with one passage done."""
    asked = {"grouping": Grouping(by="topic"), "groups": [("(not given)",)], "passages": 2, "people": 1}
    check_samples.start(project=project, user=reviewer, **asked)
    run_queued()
    editing.submit(change(queue.take(article=queue.next_article(project=project, user=user), user=user)))


def _change_codebook(project, admin):
    """A rename, a merge of labels, and a split that leaves some undecided."""
    edit(project, edits.describe_technique, LOADED, user=admin, name="Loaded words")
    edit(project, edits.merge, SLOGANS, "Flag-Waving", user=admin)
    edit(project, edits.split, "Doubt", [{"name": "Doubt of people"}, {"name": "Сомнение"}], user=admin)
    imports.add_text(project=project, user=admin, text="Правительство снова обманывает своих граждан.", metadata={})
    run_queued()


def _leave_unfinished(project, user):
    text = "🔥 Odd text\r\n\r\nمرحبا, a \\ and a \t tab, a \u2028 separator, and a vile plan."
    work = queue.take(article=imports.add_text(project=project, user=user, text=text, metadata={})[0], user=user)
    label(work, "vile", LOADED)
    editing.mark_span(change(work), **at(work, "Odd text"))


def _survey(project, article, version, reviewer):
    """The doubt and the proposal are given, since so small a model may find none."""
    article.refresh_from_db()
    gold = article.settled.annotations.live().labels().first()
    likely_mistakes.store_doubts(gold.assignment_id, [DoubtedLabel(gold.label, 0.004, SLOGANS)])
    likely_mistakes.set_dismissed(suspect=LikelyMistake.objects.get(), user=reviewer, dismissed=True)
    proposals.store_scan(article, version, [Proposal(gold.span, 0.75, {LOADED: 0.625, NAME_CALLING: 0.375})])
    precedents.keep_indexed(project)
    with mock.patch.object(stored_reports, "MOST_ARTICLES", 0):
        stored_reports.get("overview", user=reviewer, project=project)
    run_queued()
