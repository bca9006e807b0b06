import csv
import io
import json

import pytest
from django.core.management import CommandError, call_command

from annotator.models import Article, CheckSample, Passage, Proposal, ProposalScan
from annotator.services.corpus import articles, exports
from annotator.services.labelling import editing
from annotator.services.team import queue, reviews, tokens
from tests.annotator.conftest import change, hand_in, label, run_queued
from tests.annotator.simulation import add_article, add_version, add_work

pytestmark = pytest.mark.both_modes

LINES = {"Post": "vile " + "word " * 98 + "end", "Herald": "word " * 99 + "end"}  # 10 labels in 1,000 words, and none


@pytest.fixture
def version(project):
    """It has read six articles of each outlet, and finds one span in each, whatever is there."""
    project.activations.create(version=(version := add_version(project)))
    for outlet, line in LINES.items():
        for number in range(6):
            about = {"outlet": outlet, "date": f"2025-0{(1, 2, 4)[number % 3]}-01"}
            article = add_article(project, "\n".join([f"{line}{number}"] * 5), about)
            found = {"confidence": 0.6 + number / 20, "technique": "Doubt", "techniques": {"Doubt": 1}}
            scan = ProposalScan.objects.create(article=article, version=version)
            Proposal.objects.create(scan=scan, start=0, end=4, **found)
    return version


@pytest.fixture
def draw(client, project, reviewer, version):
    def draw(outlets=LINES, passages=22, people=1):
        client.force_login(reviewer)
        asked = {"group": [json.dumps([one]) for one in outlets], "passages": passages, "people": people}
        for _ in range(2):  # a double click
            page = client.post(f"/projects/{project.pk}/findings/samples/draw/", asked, follow=True)
        run_queued()
        return page

    return draw


def label_passages(count):
    for passage in Article.objects.filter(is_passage=True, status="new").order_by("pk")[:count]:
        add_work(passage, None, [(0, 4, "Doubt")] if passage.text.startswith("vile") else [])


def estimates(page):
    return {group["name"]: group["estimate"] and group["estimate"]["rates"].get("Doubt") for group in page["groups"]}


def table(content):
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"))))


def test_a_sample_corrects_the_model_everywhere_alike(get, client, draw, project, reviewer, tmp_path):
    assert "95% interval" not in get("findings").text
    draw()
    assert Passage.objects.count() == 44
    label_passages(38)
    assert estimates((page := get("findings")).context) == {"Herald": None, "Post": None}
    assert "too few passages" in page.text
    label_passages(2)
    found = estimates((page := get("findings", first="Post")).context)
    assert (found["Post"]["value"], found["Herald"]["value"]) == (pytest.approx(10, abs=0.05), 0)
    assert 0 < found["Herald"]["interval"][1] < 2
    assert page.context["comparison"]["rows"][0][3]["interval"][0] > 8
    assert page.context["total"]["model"]["rates"]["all"] == {"value": 2, "interval": None}
    assert "People have labelled 40 of them" in get("findings/report").text

    call_command("export_findings", by=["outlet"], out=tmp_path / "rates.csv", project=project.name)
    rows = table(content := (tmp_path / "rates.csv").read_bytes())
    assert content == get("findings/csv").getvalue()
    assert {(row["labelled_by"], bool(row["high"])) for row in rows} == {("estimate", True), ("model", False)}
    token = tokens.make(user=reviewer, name="notebook", read_only=True)
    answer = client.get(f"/api/v1/projects/{project.pk}/findings/", headers={"Authorization": f"Bearer {token}"})
    assert [row["high"] for row in answer.json()["results"]] == [float(r["high"]) if r["high"] else None for r in rows]


def test_passages_come_first_and_blind_and_settle_nothing(client, draw, project, annotator):
    draw(["Post"])
    passage = queue.next_article(project=project, user=annotator)
    assert passage == Passage.objects.order_by("article").first().article
    client.force_login(annotator)
    page = client.get(f"/articles/{passage.pk}/")
    assert "A passage of a check sample" in page.text
    assert not project.jobs.filter(kind__in=["suggest", "prepare"]).exists()
    label(work := queue.take(article=passage, user=annotator), "vile", "Doubt")
    editing.submit(change(work))
    assert exports.Export(project).tally[:3] == (0, 0, 12)
    assert queue.next_article(project=project, user=annotator).is_passage
    CheckSample.objects.update(is_open=False)
    assert not queue.next_article(project=project, user=annotator).is_passage


def test_two_people_count_by_their_mean_until_the_review(get, draw, project, annotator, teammate, reviewer):
    draw(["Post"], passages=30, people=2)
    first = queue.next_article(project=project, user=annotator)
    hand_in(first, annotator, ("vile", "Doubt"))
    assert queue.next_article(project=project, user=teammate) == first
    hand_in(first, teammate)
    label_passages(29)
    assert estimates(page := get("findings").context)["Post"]["value"] == pytest.approx(29.5 / 3)
    assert page["total"]["estimate"] is None  # the Herald is not in the sample
    assert reviews.next_to_review(project=project, user=reviewer, among=Article.objects.all()) == first
    add_work(first, None, [(0, 4, "Doubt")])
    assert estimates(get("findings").context)["Post"] == {"value": 10, "interval": (10, 10)}


@pytest.mark.slow_on_postgresql
def test_a_sample_is_refused_deleted_and_outlives_an_article(get, client, draw, project):
    assert "Choose from 1 to" in draw([]).text
    assert "Ask for 20 to" in draw(passages=3).text
    draw(passages=30)
    label_passages(60)
    articles.set_archived(article=(source := Passage.objects.first().source), archived=True)
    articles.purge(article=source)
    assert all(estimates(get("findings").context).values())
    client.post(f"/projects/{project.pk}/findings/samples/{CheckSample.objects.get().pk}/", {"delete": ""})
    assert (Article.objects.count(), estimates(get("findings").context)) == (11, {"Herald": None, "Post": None})


def test_two_fields_are_crossed_and_each_cell_leads_to_its_spans(get, client, project, version, tmp_path):
    tables = get("findings", then="date").context["tables"]
    assert tables.crossed()["columns"] == ["2025-01", "2025-02", "2025-04"]
    drawn = [(line["name"], [len(run.split()) for run in line["runs"]]) for line in tables.trend()["lines"]]
    assert drawn == [("Herald", [2]), ("Post", [2])]  # April stands alone
    cell = dict(tables.crossed()["rows"])["Post"][1]
    rows = client.get(f"/projects/{project.pk}/findings/spans/?{cell.query}").context["rows"]
    assert [(found.confidence, excerpt.quote) for found, _, excerpt in rows] == [(0.8, "vile"), (0.65, "vile")]

    asked = {"out": tmp_path / "rates.csv", "project": project.name}
    call_command("export_findings", "--by=outlet", "--by=month", "--since=2025-02-01", "--technique=doubt", **asked)
    assert [row["value2"] for row in table(asked["out"].read_bytes())] == [*["2025-02", "2025-04"] * 2, "(all)"]
    with pytest.raises(CommandError, match="No article has the field “outlets”"):
        call_command("export_findings", "--by=outlets", **asked)
    spans = table(get("findings/model-spans", until="2025-01-31").getvalue())
    assert [(row["labelled_by"], row["text"]) for row in spans] == [("model", "vile")] * 2 + [("model", "word")] * 2
