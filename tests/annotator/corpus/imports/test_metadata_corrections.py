"""Correcting titles, outlets and dates, by a file and by hand, and merging the spellings of an outlet."""

import pytest
from django.urls import reverse

from annotator.services.corpus import corrections, imports, outlets
from annotator.services.findings.grouping import Grouping
from tests.annotator.corpus.imports.conftest import PLAN, jsonl, origins, ran

WRONG = {"text": PLAN, "title": "Tpyo", "outlet": "Psot", "date": "2024-01-01"}
RIGHT = {"text": PLAN, "title": "Typo", "outlet": "Post", "date": "2024-03-04"}


def counted(project):
    project.refresh_from_db()
    return sorted(group for groups in Grouping("outlet", "day").members(project).groups.values() for group in groups)


@pytest.mark.both_modes
@pytest.mark.parametrize(
    ("name", "tie"), [("a.jsonl", {}), ("b.jsonl", {"id": "x1"}), ("b.jsonl", {"url": "https://news.example/1"})]
)
def test_a_corrected_file_shows_and_can_be_taken_back(project, upload, admin, name, tie):
    upload({"a.jsonl": jsonl(WRONG | tie)})
    job = upload({name: jsonl(RIGHT | tie)})
    again = upload({"a.jsonl": jsonl(WRONG | tie)})
    assert (job.report["corrected"], again.report["corrected"]) == (1, 0)
    assert (origins(project), counted(project)) == ([("Typo", "Post", "2024-03-04")], [("Post", "2024-03-04")])
    for one in again, job:
        imports.take_back(job=one, user=admin)
    assert (origins(project), counted(project)) == ([("Tpyo", "Psot", "2024-01-01")], [("Psot", "2024-01-01")])


def test_another_outlets_file_adds_a_printing_unless_it_is_said_to_correct(project, upload, admin):
    upload({"a.jsonl": jsonl(WRONG)})
    job = upload({"b.jsonl": jsonl(RIGHT)})
    assert (job.report["reprinted"], origins(project)[0][0]) == (1, "Tpyo")
    assert {outlet for outlet, _ in counted(project)} == {"Post", "Psot"}
    job = ran(imports.import_again(job=job, user=admin, options=imports.Options(earlier_metadata="replace")))
    assert (job.report["reprinted"], origins(project)[0][0], counted(project)) == (0, "Typo", [("Post", "2024-03-04")])


def test_a_file_with_two_printings_corrects_the_one_that_has_changed(project, upload):
    other = RIGHT | {"outlet": "Herald"}
    for rows in [other, WRONG], [other, WRONG], [RIGHT, other]:
        upload({"a.jsonl": jsonl(*rows)})
    assert counted(project) == [("Herald", "2024-03-04"), ("Post", "2024-03-04")]


def test_an_annotators_file_corrects_nothing(project, upload, annotator):
    upload({"a.jsonl": jsonl(WRONG)})
    upload({"a.jsonl": jsonl(RIGHT)}, user=annotator)
    assert origins(project) == [("Tpyo", "Psot", "2024-01-01")]


def test_a_correction_by_hand_outlasts_the_faulty_file(project, upload, admin):
    job, article = upload({"a.jsonl": jsonl(WRONG)}), project.articles.get()
    corrections.correct_one(article=article, title="Typo", fields={article.sources.get().pk: {"outlet": "Post"}})
    corrections.correct(project=project, articles=[article.pk], fields={"date": "4 March 2024"})
    ran(imports.import_again(job=job, user=admin))
    upload({"b.jsonl": jsonl(WRONG)})
    assert (origins(project), counted(project)) == ([("Typo", "Post", "2024-03-04")], [("Post", "2024-03-04")])


def test_two_people_correct_different_fields_at_once(project, upload, client, reviewer):
    upload({"a.jsonl": jsonl(WRONG)})
    article = project.articles.get()
    pk, url = article.sources.get().pk, reverse("details", args=[article.pk])
    form = {"title": "Tpyo", "was-title": "Tpyo"}
    for n, name in enumerate(["outlet", "date"]):
        form |= {f"name-{pk}-{n}": name, f"was-{pk}-{n}": WRONG[name], f"is-{pk}-{n}": WRONG[name]}
    client.force_login(reviewer)
    client.post(url, form | {f"is-{pk}-0": "Post", "title": "Typo"})
    refused = client.post(url, form | {f"is-{pk}-1": "03/04/2024"})
    assert ("not clearly one day" in refused.text, 'value="03/04/2024"' in refused.text) == (True, True)
    client.post(url, form | {f"is-{pk}-1": "2024-03-04"})
    assert origins(project) == [("Typo", "Post", "2024-03-04")]


def test_a_selection_is_corrected(project, upload, client, reviewer):
    upload({"a.jsonl": jsonl(*(WRONG | {"text": text} for text in ("One ferry", "Two ferry", "Three")))})
    client.force_login(reviewer)
    client.post(
        reverse("articles-details", args=[project.pk]) + "?q=ferry", {"all": "", "field": "Outlet", "value": "Post"}
    )
    assert [outlet for _, outlet, _ in origins(project)] == ["Post", "Post", "Psot"]


@pytest.mark.both_modes
def test_spellings_of_an_outlet(project, upload, client, reviewer):
    def named():
        return {outlet for outlet, _ in counted(project)}

    upload(
        {"a.jsonl": jsonl(*({"text": one, "outlet": one} for one in ("The Post", "THE  POST", "post.example", "7")))}
    )
    assert named() == {"The Post", "post.example", "7"}
    client.force_login(reviewer)
    url = reverse("outlets", args=[project.pk])
    client.post(url, {"outlet": ["The Post", "post.example"], "name": "Post"})
    upload({"b.jsonl": jsonl({"text": "Later", "outlet": "Post.Example"})})
    assert named() == {"Post", "7"}
    assert [(one.name, one.articles) for one in client.get(url).context["page"]] == [("7", 1), ("Post", 4)]
    assert (
        client.get(reverse("export-jsonl", args=[project.pk]), {"everyone": "on"}).getvalue().count(b'"outlet": "Post"')
        == 4
    )
    outlets.separate(project=project, name="Post")
    assert named() == {"The Post", "post.example", "7"}
