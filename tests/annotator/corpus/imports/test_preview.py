"""The upload page: its preview, the choice of columns, its report and its list."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from annotator.models import Job, Project
from annotator.services.corpus import imports
from annotator.services.corpus.uploads import uploads_folder
from tests.annotator.conftest import paste, run_queued
from tests.annotator.corpus.imports.conftest import origins, texts

TABLE = "title,lead,Inhalt,source,paper,when,tongue\n" + "".join(
    f"Title {n},Lead {n},The harbour board number {n} met on Monday and raised all fees,scraper,Post,01/02/2024,pl\n"
    for n in range(5)
)


@pytest.fixture
def send(client, admin, project):
    client.force_login(admin)

    def run(files, **fields):
        sent = [SimpleUploadedFile(name, content.encode()) for name, content in files.items()]
        answer = client.post(reverse("upload", args=[project.pk]), {"files": sent, "preview": "", **fields})
        run_queued()
        return client.get(answer.url)

    return run


def answer(client, action, **fields):
    job = Job.objects.get(kind=Job.Kind.IMPORT)
    url = client.post(reverse(action, args=[job.project_id, job.pk]), fields).url
    run_queued()
    return client.get(url)


def test_a_table_waits_for_its_columns_to_be_chosen(client, send, project):
    page = send({"a.csv": TABLE, "b.csv": TABLE.replace("Monday", "Friday"), "c.txt": "A text"})
    (shown,) = page.context["report"].previews
    assert [(one["title"], one["outlet"]) for one in shown["articles"]] == [(f"Title {n}", "scraper") for n in range(3)]
    chosen = {"text": "Inhalt", "title": "lead", "outlet": "paper", "date": "when", "language": "tongue"}
    fields = {f"{shown['layout']}-{name}": column for name, column in chosen.items()}

    page = answer(client, "import-again", step="preview", **fields)
    assert ("Post · 01/02/2024 · Polish" in page.text, "in February or in January" in page.text) == (True, True)
    assert not texts(project)

    page = answer(client, "import-again", date_order="day-first", **fields)
    assert origins(project)[:10] == [(f"Lead {n}", "Post", "2024-02-01") for n in range(5)] * 2
    first = project.articles.order_by("pk").first()
    assert (first.language, first.sources.get().metadata["title (column)"]) == ("pl", "Title 0")
    assert reverse("editor", args=[first.pk]) in page.text


def test_documents_need_no_preview(send, project):
    send({"a.txt": "A text"})
    assert texts(project) == ["A text"]


def test_a_discarded_upload_leaves_nothing(client, send, project):
    send({"a.csv": TABLE})
    folder = uploads_folder() / Job.objects.get().params["folder"]
    imports.clear_finished_uploads()
    assert folder.exists()
    assert "Discarded" in answer(client, "discard-import").text
    imports.clear_finished_uploads()
    assert (folder.exists(), texts(project)) == (False, [])


def test_every_upload_and_its_articles_can_be_reached(client, send, project):
    articles = [paste(project, f"Text {n}") for n in range(21)]
    job = articles[0].sources.get().upload
    last_page = client.get(reverse("add", args=[project.pk]), {"page": 2})
    assert reverse("report", args=[project.pk, job.pk]) in last_page.text
    listed = client.get(reverse("articles", args=[project.pk]), {"upload": job.pk})
    assert [article for article, _ in listed.context["rows"]] == articles[:1]


@pytest.mark.parametrize("into", ["reference", "project"])
def test_the_card_for_ptc_refuses_other_files(send, into):
    page = send({"a.csv": TABLE, "article1.txt": "A text"}, into=into)
    assert "not the Propaganda Techniques Corpus" in page.text
    assert (Project.objects.count(), Job.objects.count()) == (1, 0)
