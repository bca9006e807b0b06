import csv
import io
import re
from datetime import timedelta

import pytest
from django.utils import timezone

from annotator.models import Article, BlindingTrial, Edit, Job, Proposal, ProposalScan
from annotator.models.likely_mistakes import LikelyMistake
from annotator.models.reports import Report
from annotator.services.findings import stored_reports
from ml.codebooks.files import built_in
from tests.annotator.conftest import at, change, label, run_queued
from tests.annotator.simulation import add_article, add_version, add_work, simulate

pytestmark = pytest.mark.both_modes

REPORTS = ["dashboard", "agreement", "pull", "findings"]
PAGES = [*REPORTS, "agreement/spans", "pull/spans", "mistakes", "search"]
DOUBT, SLOGAN = (0, 4, "Doubt"), (5, 9, "Slogans")


def words(count, mark=""):
    return " ".join(["word"] * count) + mark


def quotes(page):
    return re.findall("<mark>(.*?)</mark>", page.text, re.DOTALL)


def scan(article, version, *confidences):
    found = ProposalScan.objects.create(article=article, version=version)
    for confidence in confidences:
        Proposal.objects.create(scan=found, start=0, end=4, confidence=confidence, technique="Slogans", techniques={})


def test_an_empty_project_has_every_page(get):
    assert {get(page).status_code for page in PAGES} == {200}


@pytest.mark.parametrize(
    ("page", "query"),
    [
        ("agreement/spans", {"on": "nothing"}),
        ("agreement/spans", {"a": "9" * 30, "b": 1}),
        ("pull/spans", {"person": "-1"}),
        ("findings", {"period": "aeon"}),
        ("findings", {"by": "\0"}),
        ("search", {"whose": "²"}),
    ],
)
def test_a_mangled_address_is_a_bad_request(get, page, query):
    assert get(page, **query).status_code == 400


def test_a_passage_counts_once_by_its_settled_label(get, project, annotator, teammate):
    golden, disputed, archived = (add_article(project, words(9, mark)) for mark in "abc")
    for article in (golden, disputed):
        add_work(article, annotator, [DOUBT])
        add_work(article, teammate, [DOUBT])
    add_work(golden, None, [SLOGAN])
    add_work(archived, annotator, [DOUBT])
    Article.objects.filter(pk=archived.pk).update(archived=True)
    page = get("dashboard").context
    assert (page["settled"], page["articles"], page["labels"], page["techniques"][0]) == (1, 2, 1, ("Slogans", 1))
    assert [(person["name"], person["articles"]) for person in page["people"]] == [("annotator", 2), ("teammate", 2)]
    assert len(quotes(get("search", whose="settled"))) == 1


def test_time_per_span_leaves_out_breaks_and_the_way_between_articles(get, project, annotator):
    began = timezone.now()
    for mark, times in {"a": [0, 4, 16, 4000, 4040], "b": [4041]}.items():
        work = add_work(add_article(project, words(9, mark)), annotator, [])
        for revision, seconds in enumerate(times, 2):
            edit = work.edits.create(revision=revision, kind=Edit.Kind.LABEL)
            Edit.objects.filter(pk=edit.pk).update(created_at=began + timedelta(seconds=seconds))
    page = get("dashboard").context
    assert (page["seconds"], page["seconds_histogram"]) == (12, [1, 0, 1, 0, 1, 0, 0])


def test_acceptance_by_version_and_question(get, project, work):
    techniques = dict.fromkeys(built_in().techniques, 0.0) | {"Loaded_Language": 0.6, "Doubt": 0.3, "Slogans": 0.1}
    prediction = work.predictions.create(version=add_version(project), spans=[])
    decisions = {
        "vile": ["Loaded_Language"],
        "evil": ["Doubt", "Loaded_Language"],
        "plot": ["Slogans"],
        "rats": ["none"],
    }
    decisions["swamp"] = ["Loaded_Language"]
    label(work, "swamp", "Doubt")  # while its suggestion was withheld
    for quote, chosen in decisions.items():
        shown = prediction.suggestions.create(
            **at(work, quote)["span"]._asdict(), techniques=techniques, answers={}, stored_codebook_id=built_in().hash
        )
        for decision in chosen:
            label(work, quote, decision, suggestion=shown)
    moved = work.annotations.live().on(at(work, "vile")["span"]).get()
    moved.end += 5
    change(work).add([moved])
    page = get("dashboard").context
    (row,) = page["acceptance"]
    assert (row["version"], row["outcomes"]) == ("v1 quick", [1 / 4, 2 / 4, 1 / 4])
    by_question = dict(zip(built_in().questions, row["questions"], strict=True))
    assert [by_question[q] for q in ("argues", "purpose", "pushes", "colours")] == [
        (1, 3),
        (1 / 3, 3),
        (0.5, 2),
        (1, 1),
    ]
    assert sorted(page["confusion"]) == [[t, "Loaded_Language", 1] for t in ("Doubt", "Loaded_Language", "Slogans")]


def rates(page, technique="all"):
    sides = "people", "model"
    return {g["name"]: [g[side] and g[side]["rates"][technique]["value"] for side in sides] for g in page["groups"]}


def test_findings_divide_each_side_by_the_words_that_it_has_read(get, project, annotator):
    version = add_version(project)
    project.activations.create(version=version)
    post, herald = {"outlet": "Post"}, {"outlet": "Herald"}
    add_work(wire := add_article(project, words(100), post, post, herald), annotator, [DOUBT, SLOGAN])
    add_work(add_article(project, words(400), {"outlet": " Post "}), annotator, [])
    add_work(unsettled := add_article(project, words(1000), post), annotator, [DOUBT], status="open")
    add_work(add_article(project, words(50), {}), None, [DOUBT])
    scan(unsettled, version, version.usual_confidence, 0.9, 0.9, version.usual_confidence - 0.01)
    scan(wire, add_version(project, 2), 0.9)
    page = get("findings").context
    assert rates(page) == {"Post": [4, 3], "Herald": [20, None], "(not given)": [20, None]}
    assert page["total"]["people"]["words"] == 550
    assert rates(page, "Doubt")["Post"] == [2, 0]


def test_someone_working_alone_gets_the_models_findings_on_what_they_have_yet_to_label(get, project, admin):
    version = add_version(project)
    project.activations.create(version=version)
    scan(add_article(project, words(500), {"outlet": "Post"}), version, 0.9)
    assert rates(get("findings", user=admin).context) == {"Post": [None, 2]}


def test_findings_by_date_and_by_any_field(get, project, annotator):
    for count, day in [(100, "2024-12-30"), (200, "2025-01-05T23:00:00Z"), (500, "03/04/2025")]:
        add_work(add_article(project, words(count), {"date": day, "a__b 0": "x"}), annotator, [DOUBT])
    names = {period: list(rates(get("findings", by="date", period=period).context))[:-1] for period in ("week", "year")}
    assert names == {"week": ["2024-12-30"], "year": ["2024", "2025"]}
    page = get("findings", by="date").context
    assert rates(page) == {"2024-12": [10, None], "2025-01": [5, None], "(unclear date)": [2, None]}
    assert len(page["tables"].trend()["lines"][0]["marks"]) == 2
    assert "a__b 0" in page["fields"]
    assert rates(get("findings", by="a__b 0").context) == {"x": [3.75, None]}


def test_an_outlets_name_stays_text_in_the_page_and_the_csv(get, project, annotator):
    name = '=HYPERLINK("x"),<script>'
    add_work(add_article(project, words(250), {"outlet": name}), annotator, [DOUBT])
    assert "<script>" not in get("findings").text
    rows = list(csv.DictReader(io.StringIO(get("findings/csv").getvalue().decode("utf-8-sig"))))
    assert {row["value"] for row in rows} == {f"'{name}", "(all)"}
    assert {(row["labelled_by"], row["words"], row["low"]) for row in rows} == {("people", "250", "")}
    for page in ("findings/report", "findings/samples", "findings/spans"):
        assert "&lt;script&gt;" in (text := get(page, value=name).text)
        assert "<script>" not in text
    assert {row["technique"]: row["per_1000_words"] for row in rows if row["labels"] != "0"} == {
        "all": "4.0",
        "Doubt": "4.0",
    }


def test_a_span_is_quoted_as_text_in_its_line(get, project, annotator):
    add_work(add_article(project, "🔥 Titre\nÉcœurant <b> 100% plot\nNext"), annotator, [(17, 25, "Doubt")])
    assert get("search").context["rows"][0][1] == ("Écœurant ", "<b> 100%", " plot")
    assert quotes(get("search")) == ["&lt;b&gt; 100%"]


def test_a_long_context_is_cut_at_whole_words(get, project, annotator):
    add_work(add_article(project, "before " * 50 + "HERE" + " later" * 50), annotator, [(350, 354, "Doubt")])
    assert get("search").context["rows"][0][1] == ("…" + "before " * 15, "HERE", " later" * 18 + "…")


def test_a_reviewer_who_is_labelling_an_article_meets_nothing_of_it(get, project, annotator, teammate, reviewer):
    article, version = add_article(project, words(9)), add_version(project)
    project.activations.create(version=version)
    scan(article, version, 0.9)
    work = add_work(article, annotator, [DOUBT])
    add_work(article, teammate, [(0, 4, "Slogans"), SLOGAN])
    gold = add_work(article, None, [DOUBT])
    project.jobs.create(kind="audit")
    BlindingTrial.objects.create(
        assignment=work, version=version, start=0, end=4, withheld=True, suggested="Doubt", decision="Doubt"
    )
    LikelyMistake.objects.create(
        assignment=gold, start=0, end=4, technique="Doubt", suggested="Slogans", probability=0.9
    )

    def sightings():
        return [
            get("dashboard").context["labels"],
            get("agreement").context["overall"]["articles"],
            get("pull").context["overall"]["articles"],
            *(get("findings").context["total"][side] for side in ("people", "model")),
            *(quotes(get(page)) for page in ("agreement/spans", "pull/spans", "mistakes", "search")),
        ]

    assert [bool(sighting) for sighting in sightings()] == [True] * 9
    add_work(article, reviewer, [], status="open")
    assert not any(sightings())


def test_hidden_work_is_mentioned_only_where_there_is_some(get, project, annotator, admin):
    add_work(article := add_article(project, words(9)), admin, [DOUBT], status="open")
    assert "is left out" not in get("dashboard", user=admin).text
    add_work(article, annotator, [DOUBT])
    assert "is left out" in get("dashboard", user=admin).text


def test_a_large_project_is_counted_by_a_job_for_each_person(get, project, annotator, teammate, admin, monkeypatch):
    simulate(project, [annotator, teammate], count=6, spans=4)
    add_work(add_article(project, words(9), {"outlet": "Post"}), annotator, [DOUBT])

    def content(page):
        return re.sub(r'value="\w{64}"|<p class="hint">Counted.*', "", get(page).text).split()

    live = [content(page) for page in REPORTS]
    monkeypatch.setattr(stored_reports, "MOST_ARTICLES", 3)
    assert all("Counting…" in get(page).text for page in REPORTS * 2)
    assert get("findings/csv").status_code == 302
    assert "Download them when they appear" in get("findings").text
    assert Job.objects.filter(kind="count").count() == len(REPORTS)
    run_queued()
    for page, before in zip(REPORTS, live, strict=True):
        assert content(page) == before
    assert "Counting…" in get("dashboard", user=admin).text

    add_work(add_article(project, words(10)), annotator, [DOUBT])
    earlier = timezone.now() - stored_reports.FRESH_FOR
    Report.objects.update(counted_at=earlier)
    Job.objects.filter(state="done").update(finished_at=earlier)
    assert get("dashboard").context["labels"] == 1
    run_queued()
    assert get("dashboard").context["labels"] == 2
