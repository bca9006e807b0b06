"""An article with two people's versions, and reviewers at its page."""

import re
from uuid import uuid4

import pytest
from django.test import Client

from annotator.models import User
from annotator.services.team import reviews, tokens
from tests.annotator.conftest import add_member, configure, hand_in, state

LOADED, NAME, DOUBT = "Loaded_Language", "Name_Calling,Labeling", "Doubt"


@pytest.fixture
def versions(project, article, annotator, teammate):
    configure(project, people_per_article=2)
    first = [("vile", LOADED), ("evil foreign", LOADED), ("swamp rats", NAME), ("is back", DOUBT)]
    second = [("vile", LOADED), ("foreign plot", LOADED), ("swamp rats", LOADED), ("is back", "none")]
    return hand_in(article, annotator, *first), hand_in(article, teammate, *second, ("say", "unjudgeable"))


class Desk:
    """A reviewer at the review page."""

    def __init__(self, client, article):
        self.client, self.article, self.url = client, article, f"/articles/{article.pk}/review/"
        self.seen = {"tab": uuid4().hex}

    def look(self, page=None):
        """Note what a page shows, as its script does."""
        page = page or self.client.get(self.url)
        self.seen |= dict(re.findall(r'data-(gold|revision)="(\d*)"', page.text))
        return page

    def act(self, action, **fields):
        sent = {"action": action, "request_id": uuid4()} | self.seen | fields
        return self.look(self.client.post(self.url + "rule/", sent))

    def submit_in_the_editor(self, **fields):
        url = f"/work/{self.article.assignments.get(is_gold=True).pk}/edit/"
        return self.client.post(url, {"action": "submit", "request_id": uuid4()} | fields)

    def send_back(self, *work):
        self.client.post(self.url + "send-back/", {"work": [one.pk for one in work], "comment": "Again"})

    def call(self, action):
        """On the gold, by the API."""
        token = tokens.make(user=User.objects.get(pk=self.client.session["_auth_user_id"]), name=uuid4().hex)
        url = f"/api/v1/assignments/{self.article.assignments.get(is_gold=True).pk}/{action}/"
        return Client().post(url, {}, content_type="application/json", headers={"Authorization": f"Bearer {token}"})

    def point(self, kind):
        return next(point for point in reviews.Review(self.article).points if point.kind == kind)

    def rule(self, kind, choice, **fields):
        choice = choice if isinstance(choice, str) else f"as-{choice.pk}"
        return self.act("rule", point=self.point(kind).key, choice=choice, **fields)

    def settle_all(self, work):
        self.act("agreed")
        for kind in ("missed", "edges", "technique"):
            self.rule(kind, work)

    @property
    def gold(self):
        return state(self.article.assignments.get(is_gold=True))

    @property
    def open(self):
        return sorted(point.kind for point in reviews.Review(self.article).unsettled)


@pytest.fixture
def desk(client, article, reviewer):
    client.force_login(reviewer)
    return Desk(client, article)


@pytest.fixture
def other_desk(project, article):
    (client := Client()).force_login(add_member(project, "reviewer", "colleague"))
    return Desk(client, article)
