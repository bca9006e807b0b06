import html
import re
from string import ascii_lowercase

import pytest

from annotator.models import BlindingTrial, Suggestion, User
from annotator.models.people import STAND_INS
from annotator.services.labelling import article_status, editing, predictions, suggestions
from annotator.services.labelling.withholding import Withholding
from ml.codebooks.files import built_in
from tests.annotator.conftest import at, change, configure, label, run_queued
from tests.annotator.simulation import CONFUSING, add_article, add_version, add_work, simulate

pytestmark = pytest.mark.both_modes

TEXT = "alpha bravo charlie delta echo"
ALPHA, BRAVO, CHARLIE = (0, 5), (6, 11), (12, 19)


@pytest.mark.slow_on_postgresql
def test_the_pages_recover_a_known_pull_and_the_confusing_question(get, project, annotator, teammate, admin):
    truth = simulate(project, [annotator, teammate, admin])
    page = get("pull")
    pull = page.context["overall"]["pull"]
    low, high = pull["interval"]
    assert 0.15 < low < truth < high < 0.35
    assert "People follow the model" in page.text
    assert f"{100 * pull['value']:+.1f}" in page.text

    page = get("agreement")
    assert f"better:</b> “{built_in().questions[CONFUSING].text}”" in page.text
    by_question = {row["question"].id: row["estimate"]["interval"] for row in page.context["questions"]}
    assert by_question.pop(CONFUSING)[1] < min(low for low, _ in by_question.values())
    assert len(page.context["pairs"]) == 3


def test_no_implied_answer_counts(get, project, annotator, teammate):
    article = add_article(project, TEXT)
    add_work(article, annotator, [(*ALPHA, "Doubt"), (*BRAVO, "Doubt")], direct=[(*BRAVO, "Doubt")])
    add_work(article, teammate, [(*ALPHA, "Loaded_Language"), (*BRAVO, "Doubt")])
    figures = get("agreement").context["overall"]
    counts = {id: (row["unanimous"], row["count"]) for id, row in figures["questions"].items() if row["count"]}
    assert counts == {"argues": (1, 1), "target": (1, 1), "purpose": (0, 1)}
    assert figures["techniques"]["count"] == 2


def test_only_peoples_submissions_count_and_an_empty_one_does(get, project, annotator, teammate, admin):
    labels = [(*ALPHA, "Doubt")]
    for number, (user, fields) in enumerate([(None, {}), (admin, {"status": "open"}), (admin, {"is_practice": True})]):
        add_work(article := add_article(project, f"{TEXT} {number}"), annotator, labels)
        add_work(article, user, labels, **fields)
    assert get("agreement").context["overall"]["articles"] == 0
    add_work(article := add_article(project, TEXT), annotator, labels)
    add_work(article, teammate, [])
    assert get("agreement").context["overall"]["spans"] == {"estimate": {"value": 0, "interval": None}, "count": 1}


@pytest.mark.slow_on_postgresql
def test_every_figure_links_to_as_many_spans_as_it_counts(
    client, get, project, annotator, teammate, admin, monkeypatch
):
    monkeypatch.setattr("annotator.services.findings.agreement.ARTICLES_SEARCHED", 2)
    simulate(project, [annotator, teammate, admin], count=3, spans=3)
    page = get("agreement")
    by_people = {"": page.context["overall"]}
    by_people |= {"&a={}&b={}".format(*pair["people"]): pair for pair in page.context["pairs"]}
    links = {html.unescape(link) for link in re.findall(r'href="([^"]*/agreement/spans/[^"]*)"', page.text)}
    assert len(links) > 16
    for link in links:
        subject, people = re.fullmatch(r".*on=(\w+)(.*)", link).groups()
        figures = by_people[people]
        questions = figures["questions"] if not people else {row["question"].id: row for row in figures["questions"]}
        first = client.get(f"{link}&all=1").context
        rest = client.get(f"{link}&all=1&after={first['following'].after}").context
        expected = 9 if subject == "spans" else (figures | questions)[subject]["count"]
        assert (len(first["rows"]) + len(rest["rows"]), rest["following"]) == (expected, None)


def test_the_spans_behind_a_figure_show_where_people_differ(get, project, annotator, teammate):
    article = add_article(project, TEXT)
    work = add_work(article, annotator, [(*ALPHA, "Doubt"), (*BRAVO, "Doubt"), (*CHARLIE, "Doubt")])
    add_work(article, teammate, [(*ALPHA, "Doubt"), (*BRAVO, "Slogans")])
    for subject, quotes in {"spans": ["charlie"], "techniques": ["bravo"], "pushes": ["bravo"], "argues": []}.items():
        assert re.findall("<mark>(.*?)</mark>", get("agreement/spans", on=subject).text) == quotes
    assert f"/articles/{article.pk}/?work={work.pk}&amp;start=6&amp;end=11" in get("agreement/spans", on="pushes").text


def test_an_imports_stand_ins_are_not_people(get, project, annotator):
    add_work(article := add_article(project, TEXT), annotator, [(*ALPHA, "Doubt")])
    for name in (*STAND_INS, "rater"):
        add_work(article, User.objects.create(username=f"imported {name}", imported_as=name), [(*ALPHA, "Doubt")])
    assert [pair["names"] for pair in get("agreement").context["pairs"]] == [["annotator", "rater (imported)"]]


def test_decisions_in_the_editor_reach_the_pulls_page(get, project, annotator):
    """This person takes every suggestion that they see, and otherwise never agrees with the model."""
    configure(project, withheld=0.5)
    project.activations.create(version=(version := add_version(project)))
    prediction = dict.fromkeys(built_in().techniques, 0.0) | {"Doubt": 1.0}
    quotes, seen = [f"line {letter}" for letter in ascii_lowercase], 0
    work = article_status.own_assignment(article=add_article(project, "\n".join(quotes)), user=annotator)
    for quote in quotes:
        editing.mark_span(change(work), **at(work, quote))
    spans = predictions.spans_of(work)
    predictions.store(work, version, spans, [prediction] * len(spans))
    for quote, span in zip(quotes, spans, strict=True):
        shown = suggestions.Adviser(Withholding(work, version)).suggest(span)
        if isinstance(shown, Suggestion):
            seen += 1
            label(work, quote, shown.technique, suggestion=shown)
        else:
            label(work, quote, "Slogans")
    figures = get("pull").context["overall"]
    assert (figures["trials"], figures["pull"]["value"]) == ({"shown": seen, "withheld": len(quotes) - seen}, 1)


def test_few_trials_give_no_verdict_and_practice_gives_none(get, project, annotator, teammate):
    fields = {"version": add_version(project), "suggested": "Doubt"}
    for number in range(6):
        article = add_article(project, f"{TEXT} {number}")
        for work in (add_work(article, annotator, []), add_work(article, teammate, [], is_practice=True)):
            BlindingTrial.objects.create(assignment=work, start=0, end=5, withheld=False, decision="Doubt", **fields)
            BlindingTrial.objects.create(assignment=work, start=6, end=11, withheld=True, decision="none", **fields)
    page = get("pull")
    assert page.context["overall"]["trials"] == {"shown": 6, "withheld": 6}
    assert "too early" in page.text
    assert re.findall("<mark>(.*?)</mark>", get("pull/spans", arm="withheld").text) == ["bravo"] * 6


def add_crowd(project, count):
    """Each marks a word. Returns the article."""
    article = add_article(project, TEXT)
    for number in range(count):
        add_work(article, User.objects.create(username=f"{number:02}"), [(*(ALPHA, BRAVO)[number % 2], "Doubt")])
    return article


def test_a_crowds_pairs_come_a_page_at_a_time_and_its_passages_name_a_few(get, project):
    add_crowd(project, 16)
    first, second = (get("agreement", page=number).context for number in (1, 2))
    assert (len(first["pairs"]), len(second["pairs"]), second["pairs"][-1]["names"]) == (100, 20, ["14", "15"])
    assert first["overall"] == second["overall"]
    assert first["overall"]["spans"]["estimate"]["value"] == pytest.approx(2 * 28 / 120)
    rows = get("agreement/spans").context["rows"]
    assert [(len(row["versions"]), row["others"]) for row in rows] == [(2, 14)] * 2


def test_of_too_large_a_crowd_some_count_and_a_dear_report_is_left_to_a_job(get, project, monkeypatch):
    add_crowd(project, 6)
    monkeypatch.setattr("annotator.services.findings.agreement.MOST_PEOPLE", 4)
    monkeypatch.setattr("annotator.services.findings.stored_reports.MOST_COMPARISONS", 59)
    assert "Counting" in get("agreement").text
    run_queued()
    page = get("agreement")
    assert (len(page.context["pairs"]), "4 of them count" in page.text) == (6, True)


def test_the_passages_of_one_article_come_a_page_at_a_time(client, get, project, annotator, teammate):
    for number, count in enumerate((50, 35)):
        article = add_article(project, " ".join(f"{number}{place:02}" for place in range(count)))
        add_work(article, annotator, [(4 * place, 4 * place + 3, "Doubt") for place in range(count)])
        add_work(article, teammate, [])
    page, pages = get("agreement/spans"), []
    while True:
        pages.append(re.findall("<mark>(.*?)</mark>", page.text))
        if not (link := re.search(r'href="([^"]*)">Next<', page.text)):
            break
        page = client.get(page.request["PATH_INFO"] + html.unescape(link[1]))
    assert ([len(one) for one in pages], len(set().union(*pages))) == ([40, 40, 5], 85)
