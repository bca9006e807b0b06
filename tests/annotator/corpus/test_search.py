"""Both searches, which must find the same on SQLite and on PostgreSQL."""

import json
import re

import pytest

from annotator.db import search_index
from annotator.models import Annotation, Article
from annotator.models.search import ArticleTerms, SpanTerms
from annotator.services.corpus import articles, span_search, taking_back
from annotator.services.labelling import article_status, editing
from annotator.services.team import people
from ml.text import terms
from ml.text.documents import Span
from tests.annotator.conftest import at, change, import_paths, label, make_gold, paste
from tests.annotator.simulation import add_article, add_work

pytestmark = pytest.mark.both_modes

TEXTS = {
    "french": "ÉMILE (the mayor) doesn’t speak",
    "german": "Die GROẞE Straße, co\u00adoperativ",
    "greek": "ΟΔΟΣ İstanbul МОСКВА",
    "decomposed": "Cafe\u0301 ﬁnance",
    "chinese": "中华人民共和国成立",
    "hindi": "हिन्दी समाचार",
    "signs": "Up 100% again 🔥 a_b back\\slash",
    "operators": 'cats AND dogs NOT "birds" OR near* terms:x',
    "plain": "Up 1000 again axb cats",
}
FINDS = {
    "émile (": ["french"],
    "emile": [],
    "MAYOR Émi": ["french"],
    "Émi MAYOR": [],
    "mayor cats": [],
    "doesn't": ["french"],
    "große STRASSE cooperativ": ["german"],
    "οδος istanbul москва": ["greek"],
    "CAFÉ finance": ["decomposed"],
    "人民共": ["chinese"],
    "国": ["chinese"],
    "民人": [],
    "समा": ["hindi"],
    "दी": [],
    "u": ["signs", "plain"],
    "ag": ["signs", "plain"],
    "gain": [],
    "100": ["signs", "plain"],
    "100 up": ["signs"],
    "100%": ["signs"],
    "%": ["signs"],
    "a_b": ["signs"],
    "\\": ["signs"],
    "🔥": ["signs"],
    "cats NOT dogs": ["operators"],
    "cats OR mayor": [],
    '"cats and': ["operators"],
    "cat*": ["operators"],
    "terms:": ["operators"],
    "cats & !dogs | '": [],
    "\0": [],
    "\u200d": [],
    "§p1": [],
    "x" * 200: [],
}


@pytest.fixture
def listed(client, project, admin):
    def listed(words):
        client.force_login(admin)
        return [article for article, _ in client.get(f"/projects/{project.pk}/", {"q": words}).context["rows"]]

    return listed


@pytest.fixture
def found(client, project, reviewer):
    def found(user=reviewer, **query):
        client.force_login(user)
        return [excerpt.quote for _, excerpt in client.get(f"/projects/{project.pk}/search/", query).context["rows"]]

    return found


def entries():
    """PostgreSQL quotes and sorts the terms."""
    return [
        {(*row[:-1], frozenset(re.findall(r"[^' ]+", row[-1]))) for row in model.objects.values_list()}
        for model in (ArticleTerms, SpanTerms)
    ]


def assert_as_if_rebuilt():
    kept = entries()
    search_index.rebuild()
    assert kept == entries()


def test_what_is_typed_is_text_in_any_case_and_script(project, annotator):
    for within in (project, people.create_project(name="Another")):
        for text in TEXTS.values():
            add_work(add_article(within, text), annotator, [(0, len(text), "Doubt")])
    expected = {words: [TEXTS[name] for name in names] for words, names in FINDS.items()}
    in_articles = {words: project.articles.matching(words).order_by("pk") for words in FINDS}
    assert {words: [article.text for article in found] for words, found in in_articles.items()} == expected
    assert all(project.articles.ids_matching(words) == [a.pk for a in found] for words, found in in_articles.items())
    texts = dict(Annotation.objects.values_list("pk", "assignment__article__text"))
    in_spans = {words: span_search.search(annotator, project, words=words).first(9) for words in FINDS}
    assert {words: [texts[pk] for pk in reversed(found)] for words, found in in_spans.items()} == expected


@pytest.mark.parametrize("newest", [span_search.NEWEST, 2], ids=["small project", "large project"])
def test_the_filters(project, annotator, teammate, reviewer, found, monkeypatch, newest):
    monkeypatch.setattr(span_search, "NEWEST", newest)
    article = paste(project, "🔥 Titre\nÉcœurant <b> 100% plot and an evil plan\nNext")
    work = article_status.own_assignment(article=article, user=annotator)
    label(work, "Écœurant", "Name_Calling,Labeling")
    label(work, "<b> 100%", "Doubt")
    label(work, "Titre", "none")
    label(work, "Next", "none", proposed=True)
    editing.note_span(change(work), **at(work, "<b> 100%"), unsure=True)
    other = article_status.own_assignment(article=article, user=teammate)
    label(other, "evil plan", "Doubt")
    editing.note_span(change(other), **at(other, "evil plan"), comment="Ask about irony")
    make_gold(article, reviewer, ("an evil", "Doubt"))
    for query, quotes in [
        ({}, ["an evil", "evil plan", "<b> 100%", "Titre", "Écœurant"]),
        ({"q": "EVIL pl"}, ["evil plan"]),
        ({"q": "plot"}, []),
        ({"q": "irony"}, ["evil plan"]),
        ({"q": "doubt"}, []),
        ({"decision": "Name_Calling,Labeling"}, ["Écœurant"]),
        ({"decision": "none"}, ["Next", "Titre"]),
        ({"decision": "Doubt", "whose": annotator.pk}, ["<b> 100%"]),
        ({"unsure": "on"}, ["<b> 100%"]),
        ({"commented": "on", "q": "evil"}, ["evil plan"]),
        ({"commented": "on", "unsure": "on"}, []),
        ({"whose": "gold"}, ["an evil"]),
        ({"whose": "settled"}, ["an evil"]),
        ({"whose": "0"}, []),
    ]:
        assert found(**query) == quotes, query
    assert found(teammate) == found(teammate, q="evil") == ["evil plan"]
    assert found(teammate, whose=annotator.pk) == found(teammate, whose="gold") == []
    articles.set_archived(article=article, archived=True)
    assert found() == []


def test_matches_go_on_in_order_from_the_newest_spans_to_the_older(project, annotator, monkeypatch):
    monkeypatch.setattr(span_search, "NEWEST", 3)
    add_work(add_article(project, "vile " * 7), annotator, [(5 * n, 5 * n + 4, "Doubt") for n in range(7)])
    newest_first = list(Annotation.objects.live().order_by("-pk").values_list("pk", flat=True))
    listing = span_search.search(annotator, project, words="vile")
    assert [listing.first(count) for count in (2, 3, 5, 9)] == [newest_first[:count] for count in (2, 3, 5, 7)]


def test_the_index_follows_every_edit(work, found):
    label(work, "vile", "Doubt")
    editing.mark_span(change(work), **at(work, "swamp rats"))
    editing.move_span(change(work), **at(work, "vile"), to=Span(4, 13), to_quote="vile plan")
    assert (found(q="plan"), found(q="rats")) == (["vile plan"], ["swamp rats"])
    editing.undo(change(work))
    editing.delete_span(change(work), **at(work, "swamp rats"))
    assert (found(q="plan"), found(q="rats"), found(q="vile")) == ([], [], ["vile"])
    assert SpanTerms.objects.count() == Annotation.objects.live().count() == 1
    assert_as_if_rebuilt()

    articles.set_archived(article=work.article, archived=True)
    articles.purge(article=work.article)
    assert entries() == [set(), set()]


def test_the_index_follows_uploads_and_their_taking_back(project, admin, tmp_path, listed, found):
    def upload(name, *records):
        lines = [{"text": text, "spans": [{"start": s, "end": e, "technique": "Doubt"}]} for text, s, e in records]
        (tmp_path / name).write_text("\n".join(map(json.dumps, lines)))
        return import_paths(project, tmp_path / name, user=admin)

    upload("spring.jsonl", ("Shared words", 0, 6))
    second = upload("autumn.jsonl", ("Shared words", 0, 6), ("Shared words", 7, 12), ("Lonely words", 0, 6))
    shared, lonely = Article.objects.order_by("pk")
    assert (listed("spring"), listed("autumn.jsonl"), listed(lonely.public_id)) == (
        [shared],
        [shared, lonely],
        [lonely],
    )
    assert sorted(found(whose="gold")) == ["Lonely", "Shared", "words"]
    assert_as_if_rebuilt()

    taking_back.take_back(job=second, user=admin)
    assert (listed("autumn"), listed("words"), found()) == ([], [shared], ["Shared"])
    assert_as_if_rebuilt()


def test_a_text_with_more_terms_than_postgresql_takes_is_found_by_its_shorter_words(project, admin, listed):
    text = "needle " + " ".join(f"{'я' * 30}{number}" for number in range(20_000))
    assert len(text.encode()) > 2 * terms.MOST_BYTES
    article = paste(project, text)
    assert listed("needle") == [article]
