import pytest

from annotator.models import Annotation
from annotator.services.corpus import span_search
from tests.annotator.simulation import add_article, add_work

pytestmark = pytest.mark.both_modes

TEXTS = [
    "They cry “Fake\nnews!” daily",
    "News of a fake",
    "A fake newsletter",
    "Ложные НОВОСТИ",
    "这是假新闻",
    "新的假闻",
]
FINDS = {
    '"fake news"': [0],
    "“FAKE NEWS” daily": [0],
    '"fake news" weekly': [],
    '"news fake"': [],
    '"news of a': [1],
    '"fake"': [0, 1, 2],
    '"a fake" "news of"': [1],
    "«ложные новости»": [3],
    '"假新闻"': [4],
}


@pytest.fixture(autouse=True)
def _texts(project, annotator):
    for text in TEXTS:
        add_work(add_article(project, text), annotator, [(0, len(text), "Doubt")])


def test_words_in_quotation_marks_stand_in_a_row(project, annotator):
    def of_spans(words):
        found = Annotation.objects.filter(pk__in=span_search.search(annotator, project, words=words).first(9))
        return sorted(TEXTS.index(row.assignment.article.text) for row in found)

    assert {
        words: sorted(TEXTS.index(one.text) for one in project.articles.matching(words)) for words in FINDS
    } == FINDS
    assert {words: of_spans(words) for words in FINDS} == FINDS


@pytest.mark.parametrize("page", ["", "search/"])
def test_a_phrase_that_too_many_texts_could_hold_is_refused(client, project, annotator, monkeypatch, page):
    monkeypatch.setattr("ml.text.phrases.MOST_READ", 1)
    client.force_login(annotator)
    assert "Add a rarer word" in client.get(f"/projects/{project.pk}/{page}", {"q": '"a fake"'}).text
