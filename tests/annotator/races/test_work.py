"""Two writes on one article."""

from functools import partial
from uuid import uuid4

import pytest
from django.db import connection

from annotator.db import locks
from annotator.models import Annotation, Article, Assignment, Prediction, Proposal
from annotator.services.corpus import articles, exports, imports
from annotator.services.labelling import editing, predictions, proposals
from annotator.services.labelling.changes import Conflict, View
from annotator.services.team import queue, reviews
from ml.codebooks.files import built_in
from ml.errors import Refusal
from ml.proposals import Proposal as Found
from ml.text.documents import Span
from tests.annotator.conftest import TEXT, at, configure, hand_in, label, make_gold, paste, state
from tests.annotator.races.conftest import again, in_threads, overlap, request

pytestmark = pytest.mark.servers

CHANCES = dict.fromkeys(built_in().techniques, 1 / len(built_in().techniques))


def save(work, quote="vile", **who):
    return partial(editing.label_span, request(work, **who), **at(work, quote), decision="Doubt")


def test_one_of_two_people_gets_the_last_place(article, annotator, teammate):
    first, second = (partial(queue.take, article=again(article), user=user) for user in (annotator, teammate))
    assert isinstance(overlap(first, second).result, queue.NoPlace)
    assert article.assignments.get().user == annotator


def test_whoever_is_second_at_the_queue_gets_the_next_article(project, article, annotator, teammate):
    following = paste(project, "Another")
    first, second = (partial(queue.next_article, project=again(project), user=user) for user in (annotator, teammate))
    assert overlap(first, second).result == following


def test_two_submissions_go_to_review(project, article, annotator, teammate):
    configure(project, people_per_article=2)
    work = [queue.take(article=article, user=user) for user in (annotator, teammate)]
    overlap(*(partial(editing.submit, request(one)) for one in work))
    assert (again(article).status, again(article).settled) == ("disputed", None)


def test_a_submission_beside_a_reopening_awaits_it(project, article, annotator, teammate):
    configure(project, people_per_article=2)
    done, begun = hand_in(article, annotator), queue.take(article=article, user=teammate)
    overlap(partial(editing.reopen, request(done)), partial(editing.submit, request(begun)))
    assert again(article).status == "awaiting"


@pytest.mark.parametrize("first", ["finish", "reopen", "send back"])
def test_a_gold_is_never_finished_beside_open_work(article, annotator, reviewer, first):
    work = hand_in(article, annotator, ("vile", "Doubt"))
    reviews.take_agreed(gold := reviews.change_of_gold(article, reviewer))
    actions = {
        "finish": partial(reviews.finish, request(gold.assignment, reviewer)),
        "reopen": partial(editing.reopen, request(work)),
        "send back": partial(reviews.send_back, article=again(article), reviewer=reviewer, work=[work], comment="No"),
    }
    second = overlap(actions[first], actions["reopen" if first == "finish" else "finish"])
    assert isinstance(second.result, Refusal)
    assert (again(article).status == "gold", again(work).is_submitted) == (first == "finish",) * 2


def test_two_reviewers_begin_one_gold(article, annotator, reviewer, admin):
    hand_in(article, annotator, ("vile", "Doubt"))

    def begin(user):
        reviews.take_agreed(reviews.change_of_gold(again(article), user))

    overlap(partial(begin, reviewer), partial(begin, admin))
    assert state(article.assignments.get(is_gold=True)) == [("vile", "Doubt")]


def test_of_two_rulings_at_once_on_one_span_the_second_is_refused(article, annotator, reviewer, admin):
    hand_in(article, annotator, ("vile", "Doubt"))
    (point,) = reviews.Review(article).points
    first, second = (
        partial(reviews.rule, reviews.change_of_gold(again(article), user, view=View("", 0)), key=point.key, choice=one)
        for user, one in ((reviewer, "Slogans"), (admin, "leave-out"))
    )
    assert isinstance(overlap(first, second).result, Conflict)
    assert state(article.assignments.get(is_gold=True)) == [("vile", "Slogans")]


def test_a_request_that_comes_twice_at_once_counts_once(work):
    label(work, "vile", "Doubt")
    label(work, "evil", "Doubt")
    id = uuid4()
    overlap(*(partial(editing.undo, request(work, request_id=id)) for _ in range(2)))
    assert state(work) == [("vile", "Doubt")]


def test_a_new_count_reaches_an_article_that_is_being_taken(project, article, annotator):
    take = partial(queue.take, article=article, user=annotator)
    overlap(take, partial(configure, again(project), people_per_article=2))
    assert again(article).vacant


def test_an_article_that_is_taken_meanwhile_gets_the_new_count(project, article, annotator):
    take = partial(queue.take, article=again(article), user=annotator)
    overlap(partial(configure, project, people_per_article=2), take)
    assert again(article).vacant


def test_a_batch_does_not_overfill_an_article_that_is_being_taken(project, article, annotator, teammate):
    give = partial(queue.give, project=project, among=project.articles.all(), count=1, people=[teammate], to_each=False)
    assert overlap(partial(queue.take, article=article, user=annotator), give).result.articles == 0


def test_saves_wait_neither_for_other_articles_nor_for_an_import(project, work, teammate):
    other = queue.take(article=paste(project, f"{TEXT} Again."), user=teammate)
    labelling, submitting = save(work), partial(editing.submit, request(work))
    theirs = save(other), partial(editing.submit, request(other))
    second = overlap(lambda: (paste(project, "New"), labelling(), submitting()), lambda: [act() for act in theirs])
    assert not second.waited
    assert project.articles.settled().count() == 2


def test_the_same_text_twice_at_once_is_one_article(project, annotator):
    add = partial(imports.add_pasted, project=project, user=annotator, text=TEXT, metadata={})
    article, report = overlap(add, add).result
    assert (report.imported, article.sources.count()) == (0, 2)


def test_a_programs_repeated_call_is_one_source(project, annotator):
    add = partial(imports.add_text, project=project, user=annotator, text=TEXT, metadata={})
    assert overlap(add, add).result[0].sources.count() == 1


def test_taking_back_keeps_what_is_being_saved(work, admin):
    overlap(save(work), partial(imports.take_back, job=work.article.sources.get().upload, user=admin))
    assert (again(work.article).archived, state(work)) == (True, [("vile", "Doubt")])


def test_a_save_on_what_is_being_taken_back_is_not_acknowledged(work, admin):
    second = overlap(partial(imports.take_back, job=work.article.sources.get().upload, user=admin), save(work))
    assert isinstance(second.result, locks.Gone)


def test_a_text_that_comes_while_it_is_taken_back_stays(project, article, admin):
    take_back = partial(imports.take_back, job=article.sources.get().upload, user=admin)
    overlap(take_back, partial(paste, project, TEXT))
    assert Article.objects.get().sources.count() == 1


def test_a_purge_takes_a_save_in_progress_with_it(work):
    articles.set_archived(article=work.article, archived=True)
    overlap(save(work), partial(articles.purge, article=again(work.article)))
    assert (Article.objects.count(), Annotation.objects.count()) == (0, 0)


def test_an_article_that_is_being_restored_is_not_purged(article):
    articles.set_archived(article=article, archived=True)
    purge = partial(articles.purge, article=again(article))
    assert isinstance(overlap(partial(articles.set_archived, article=article, archived=False), purge).result, Refusal)
    assert Article.objects.exists()


@pytest.fixture
def storing(project, work):
    """What two workers would do for the same jobs."""
    version = project.versions.create(
        number=1, recipe="quick", folder_name="none", stored_codebook_id=built_in().hash, labels=0
    )
    span = Span(4, 8)

    def store(work):
        proposals.store_scan(work.article, version, [Found(span, 0.9, CHANCES)])
        predictions.store(work, version, [span], [CHANCES])

    return [partial(store, request(work).assignment) for _ in range(2)]


def test_a_prediction_and_a_scan_are_stored_once(storing):
    overlap(*storing)
    assert (Prediction.objects.count(), Proposal.objects.count()) == (1, 1)


def test_a_worker_stores_nothing_for_an_article_that_is_being_purged(article, storing):
    articles.set_archived(article=article, archived=True)
    assert overlap(partial(articles.purge, article=article), storing[0]).result is None
    assert not Assignment.objects.exists()


def test_an_export_shows_an_article_as_it_was_at_one_moment(project, article, reviewer):
    make_gold(article, reviewer, ("vile", "Doubt"))

    def purge_before_the_labels_are_read(execute, sql, *rest):
        if f'"{Annotation._meta.db_table}"."technique"' in sql and not article.archived:
            in_threads(lambda: (articles.set_archived(article=article, archived=True), articles.purge(article=article)))
        return execute(sql, *rest)

    with connection.execute_wrapper(purge_before_the_labels_are_read):
        (exported,) = exports.Export(project).articles()
    assert (list(map(exported.quote, exported.work[0].spans)), Article.objects.count()) == (["vile"], 0)
