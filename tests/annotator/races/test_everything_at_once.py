"""A team does all that it can do to a few articles. The seed fixes each person's choices, but not their timing."""

import random
from contextlib import suppress
from functools import partial

import pytest
from django.db.models import Count, F, Max

from annotator.db import locks
from annotator.formats.records import Incoming, Mark, Version
from annotator.models import Article, Assignment, Edit, Job, Project, Role
from annotator.services.corpus import articles, imports
from annotator.services.corpus.imported_articles import Intake, read_ahead
from annotator.services.labelling import article_status, editing
from annotator.services.team import people, queue, reviews
from ml.errors import Refusal
from tests.annotator.conftest import TEXT, add_member, at, configure
from tests.annotator.races.conftest import in_threads, request

pytestmark = pytest.mark.servers

TEXTS = [f"{TEXT} {n}" for n in range(5)]
QUOTES = ["vile", "evil", "plot", "swamp rats"]


class Person:
    def __init__(self, project, role, name, seed):
        self.pk, self.user, self.draw = project.pk, add_member(project, role, name), random.Random(f"{seed} {name}")
        self.saved = set()  # the edits that were acknowledged

    @property
    def project(self):
        return Project.objects.get(pk=self.pk)

    def pick(self, rows):
        if not (rows := list(rows.order_by("pk"))):
            raise Refusal("There is none.")
        return self.draw.choice(rows)

    def act(self, actions, steps):
        for _ in range(steps):
            with suppress(Refusal, locks.Gone, Article.DoesNotExist, Assignment.DoesNotExist):
                self.draw.choice(actions)(self)

    def label(self):
        queue.next_article(project=self.project, user=self.user)
        work = self.pick(self.user.assignments.filter(status="open"))
        for quote in self.draw.sample(QUOTES, 2):
            editing.delete_span(request(work), **at(work, quote))
            editing.label_span(change := request(work), **at(work, quote), decision="Doubt")
            self.saved.add(change.request_id)
        editing.submit(request(work))

    def reopen(self):
        editing.reopen(request(self.pick(self.user.assignments.submissions())))

    def skip(self):
        queue.skip(article=self.pick(Article.objects), user=self.user, reason="other")

    def review(self):
        article = self.pick(Article.objects.filter(status__in=["disputed", "submitted"]))
        reviews.take_agreed(reviews.change_of_gold(article, self.user))
        last = self.draw.choice([reviews.finish, reviews.discard, reviews.go_on])
        last(reviews.change_of_gold(article, self.user))

    def send_back(self):
        work = self.pick(Assignment.objects.submissions())
        reviews.send_back(article=work.article, reviewer=self.user, work=[work], comment="Look again.")

    def give(self):
        project, person = self.project, self.pick(self.project.people())
        queue.give(project=project, among=project.articles.all(), count=3, people=[person], to_each=False)

    def release(self):
        queue.release(project=self.project, work=Assignment.objects.all())

    def recount(self):
        configure(self.project, ask_again=True, people_per_article=self.draw.randint(1, 3))

    def change_role(self):
        member = self.pick(self.project.memberships.filter(role=Role.REVIEWER))
        people.change_member(member=member, role=Role.REVIEWER, labels=not member.labels)

    def upload(self):
        job = self.project.jobs.create(kind=Job.Kind.IMPORT, state=Job.State.DONE, user=self.user)
        versions = [[], [Version("ana", [Mark(4, 8, "Doubt")])]]
        batch = [[Incoming("a", text, versions=self.draw.choice(versions))] for text in self.draw.sample(TEXTS, 4)]
        Intake(job, imports.Options(gold=False), imports.Report()).store(batch, read_ahead(batch, job.project))

    def take_back(self):
        imports.take_back(job=self.pick(Job.objects.filter(sources__isnull=False)), user=self.user)

    def restore(self):
        articles.set_archived(article=self.pick(Article.objects.filter(archived=True)), archived=False)


ACTIONS = {
    Role.ANNOTATOR: [*[Person.label] * 5, Person.reopen, Person.reopen, Person.skip],
    Role.REVIEWER: [Person.review, Person.review, Person.send_back, Person.give, Person.release],
    Role.ADMIN: [Person.upload, Person.upload, Person.take_back, Person.recount, Person.change_role, Person.restore],
}


@pytest.mark.parametrize(
    ("seed", "steps"), [(0, 15), *(pytest.param(seed, 30, marks=pytest.mark.slow) for seed in range(1, 6))]
)
def test_nothing_deadlocks_or_is_lost_and_every_status_fits(project, seed, steps):
    roles = [*[Role.ANNOTATOR] * 4, *[Role.REVIEWER, Role.ADMIN] * 2]
    team = [(Person(project, role, f"{role}{n}", seed), ACTIONS[role]) for n, role in enumerate(roles)]
    team[-1][0].upload()
    in_threads(*(partial(person.act, actions, steps) for person, actions in team))

    saved = set().union(*(person.saved for person, _ in team))
    assert saved
    assert saved <= set(Edit.objects.values_list("request_id", flat=True))
    counted = Assignment.objects.annotate(count=Count("edits"), last=Max("edits__revision", default=0))
    assert not counted.exclude(revision=F("count"), last=F("count"))
    assert not Article.objects.filter(sources=None).exclude(assignments__revision__gt=0)
    standing = Article.objects.order_by("pk").values_list(*article_status.DERIVED)
    stored = list(standing.all())
    article_status.refresh_all(project, Article.objects.values_list("pk", flat=True))
    assert stored == list(standing.all())
