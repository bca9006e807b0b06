"""The codebook's pages, by their own forms."""

from uuid import uuid4

import lxml.html
import pytest
from django.urls import reverse

from annotator.services.codebooks import undecided
from ml.codebooks import edits
from ml.codebooks.files import built_in, from_toml
from tests.annotator.codebooks.conftest import edit
from tests.annotator.conftest import hand_in, label, state

PARTS = [{"name": "Of people"}, {"name": "Of facts"}]


def words(response):
    return " ".join(lxml.html.fromstring(response.text).find(".//main").text_content().split())


def send(client, page, title=None, **typed):
    """Submit a form of a page as a browser would: the one with this title, or else the last."""
    forms = lxml.html.fromstring(page.text).forms
    form = next(one for one in forms if one.get("aria-label") == title) if title else forms[-1]
    fields = {}
    for name, value in form.form_values():
        sent = "" if value == "on" else value  # lxml's reading of a radio button with an empty value
        fields.setdefault(name, []).append(sent.removeprefix("\n").replace("\n", "\r\n"))
    return client.post(form.action or page.request["PATH_INFO"], fields | typed, follow=True)


@pytest.fixture
def page_of(client, project, admin):
    client.force_login(admin)
    return lambda node="": client.get(reverse("codebook", args=[project.pk]), {"node": node})


@pytest.fixture
def make(client, project, page_of):
    def make(node, title, **typed):
        done = send(client, send(client, page_of(node), title, **typed), step="apply")
        project.refresh_from_db()
        assert done.redirect_chain, words(done)
        return project.codebook

    return make


def test_no_form_changes_anything_by_itself(client, project, page_of):
    for node in ("", "Doubt", "Loaded_Language", *built_in().questions):
        sent = send(client, page_of(node), "Wording" if node else "Name and instructions")
        assert "That would change nothing." in words(sent), node


def test_every_kind_of_change_can_be_made_and_undone(client, project, make):
    book = make("Doubt", "Wording", name="Сомнение <b>", key="Z", examples="a [[b]]\r\n\r\nc", answer_hue="150")
    doubt = book.techniques["Doubt"]
    assert (doubt.name, doubt.key, doubt.examples, book.hue("Doubt")) == ("Сомнение <b>", "z", ("a [[b]]", "c"), 150)
    assert make("", "Name and instructions", instructions="Be brief.").instructions == ("Be brief.",)
    assert make("purpose", "Wording", text="Why?").questions["purpose"].text == "Why?"
    assert make("pushes", "Add a technique", name="Irony").answers["Irony"].question == "pushes"
    book = make("pushes", "Add a question", text="Funny?", answer="By wit", moved=["Irony"], names="Pun")
    funny = book.answers["Pun"].question
    assert [answer.to for answer in book.questions[funny].answers] == ["Irony", "Pun"]
    assert make("Slogans", "Move", place=f"{funny} 1").below(funny) == ("Irony", "Slogans", "Pun")
    assert make(funny, "Remove").answers["Pun"].question == "pushes"
    assert make("Repetition", "Merge into another", into="Slogans").merged("Repetition") == "Slogans"
    assert make("Flag-Waving", "Split", name1="Us", name2="Them").heirs("Flag-Waving") == ("Us", "Them")
    assert "Loaded_Language" not in make("Loaded_Language", "Retire").techniques

    for number in range(10, 0, -1):
        send(client, client.post(reverse("change-codebook", args=[project.pk]), {"undo": number}), step="apply")
    project.refresh_from_db()
    assert project.codebook_changes.count() == 20
    assert (project.codebook.techniques, project.codebook.questions) == (built_in().techniques, built_in().questions)
    assert from_toml(client.get(reverse("codebook-file", args=[project.pk])).content) == project.codebook


def test_a_change_is_described_before_it_is_made(client, project, work, page_of):
    label(work, "vile", "Doubt")
    label(work, "evil", "Doubt")
    preview = send(client, page_of("Doubt"), "Merge into another", into="Slogans")
    assert "It touches 2 labels 2 of “Doubt” become “Slogans”." in words(preview)
    assert "2 of “Doubt” stay as they are" in words(send(client, page_of("Doubt"), "Retire"))
    back = send(client, preview, step="back", reason="Too alike")
    assert not project.codebook_changes.exists()
    again = send(client, back, "Merge into another")
    for _ in range(2):  # a double click
        assert "“Doubt” was merged into “Slogans”." in words(send(client, again, step="apply"))
    assert state(work) == [("evil", "Slogans"), ("vile", "Slogans")]
    history = words(client.get(reverse("codebook-history", args=[project.pk])))
    assert (history.count("was merged"), "by admin" in history, "Too alike" in history) == (1, True, True)


def test_a_refusal_names_the_cause_and_keeps_what_was_typed(client, page_of):
    refused = send(client, page_of("Doubt"), "Wording", key="x", definition="A long new definition")
    assert "The key x of “Doubt” is reserved" in words(refused)
    assert "A long new definition" in words(refused)


def test_two_admins_keep_each_others_changes(client, project, page_of):
    preview = send(client, page_of("Doubt"), "Wording", name="Suspicion", examples="Mine")
    edit(project, edits.describe_technique, "Doubt", definition="Theirs")
    edit(project, edits.add_example, "Doubt", "Their example")
    asked_again = send(client, preview, step="apply")
    assert "changed meanwhile" in words(asked_again)
    send(client, asked_again, step="apply")
    project.refresh_from_db()
    doubt = project.codebook.techniques["Doubt"]
    assert (doubt.name, doubt.definition, doubt.examples) == ("Suspicion", "Theirs", ("Mine", "Their example"))

    form = page_of("Doubt")
    edit(project, edits.retire, "Doubt")
    assert "is not among the codebook’s techniques" in words(send(client, form, "Wording", name="Late"))


def test_the_guideline_tells_each_person_once_what_has_changed(client, project, annotator, admin):
    def shown(user, name):
        client.force_login(user)
        return client.get(reverse(name, args=[project.pk])).text

    edit(project, edits.describe_technique, "Doubt", user=admin, name="Suspicion")
    assert [">changed<" in shown(user, "articles") for user in (annotator, admin)] == [True, False]
    assert "“Doubt” was renamed “Suspicion”." in shown(annotator, "guideline")
    assert ">changed<" not in shown(annotator, "guideline")


def test_a_label_becomes_an_example_once(client, project, article, annotator, reviewer):
    work = hand_in(article, annotator, ("swamp rats", "Doubt"))
    client.force_login(reviewer)
    address, sent = reverse("make-example", args=[work.pk]), {"label": work.annotations.get().pk}
    assert f'data-example="{address}" value="{sent["label"]}"' in client.get(f"/projects/{project.pk}/search/").text
    assert ["already" in client.post(address, sent).json()["notice"] for _ in range(2)] == [False, True]
    project.refresh_from_db()
    assert project.codebook.techniques["Doubt"].examples[-1] == "The evil foreign plot is back, say the [[swamp rats]]."


def test_two_peoples_labels_of_a_span_are_one_entry_to_decide(client, project, article, annotator, teammate, reviewer):
    works = [hand_in(article, user, ("vile", "Doubt")) for user in (annotator, teammate)]
    edit(project, edits.split, "Doubt", PARTS)
    client.force_login(reviewer)
    assert "2 labels have a technique that was split" in words(client.get(reverse("articles", args=[project.pk])))
    page = lxml.html.fromstring(client.get(reverse("undecided", args=[project.pk])).text)
    (entry,) = page.xpath("//li[@data-labels]")
    for address, uid in map(str.split, entry.get("data-labels").split(",")):
        sent = {"uid": uid, "saw": "Doubt", "decision": "Of_facts"}
        assert [client.post(address, sent | {"request_id": uuid4()}).status_code for _ in range(2)] == [200, 409]
    assert list(map(state, works)) == [[("vile", "Of_facts")]] * 2
    assert not undecided.waiting(reviewer, project)


@pytest.mark.parametrize("make_book", [lambda: edits.flat(["Only"]), lambda: edits.flat(list(map(str, range(100))))])
def test_every_page_takes_one_technique_or_a_hundred(client, project, admin, article, annotator, teammate, make_book):
    edit(project, lambda _: make_book())
    article.project = project
    for user in (annotator, teammate):
        hand_in(article, user, ("vile", next(iter(project.codebook.techniques))))
    client.force_login(admin)
    admin.memberships.update(labels=False)
    pages = "guideline codebook codebook-history undecided dashboard agreement pull findings mistakes models export"
    for name in pages.split():
        assert client.get(reverse(name, args=[project.pk])).status_code == 200, name
