import html
import re

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError, call_command

from annotator.models import Project
from annotator.services.team import people, tokens
from ml.codebooks import edits
from ml.codebooks.files import built_in, load_codebook, to_toml
from tests.annotator.codebooks.conftest import edit
from tests.annotator.conftest import label
from tests.annotator.corpus.imports.conftest import labelled, loose, span

OWN = edits.from_names("Irony\nЛожь")


def toml_file(content=None):
    return SimpleUploadedFile("ours.toml", (content or to_toml(OWN)).encode())


def test_a_new_project_starts_from_any_codebook(client, project, admin):
    client.force_login(admin)
    edit(project, edits.merge, "Slogans", "Doubt")
    choices = [
        ({}, built_in()),
        ({"codebook": "slavic-2025", "names": "Left\tover\nfrom\tbefore"}, built_in("slavic-2025")),
        ({"codebook": "project", "project": project.pk}, project.codebook),
        ({"codebook": "file", "file": toml_file()}, OWN),
        ({"codebook": "names", "names": "Irony, Ложь"}, OWN),
    ]
    for number, (fields, codebook) in enumerate(choices):
        assert client.post("/projects/new/", {"name": f"Study {number}", **fields}).status_code == 302
        assert Project.objects.get(name=f"Study {number}").codebook == codebook


def test_a_refusal_keeps_what_was_given(client, project, admin, outsider):
    client.force_login(admin)
    theirs = outsider.memberships.get().project
    for fields, says in [
        ({"codebook": "names", "names": "A\tb\n<c>\td"}, "A\tb\n&lt;c&gt;\td</textarea>"),
        ({"codebook": "file", "file": toml_file("name = ")}, "not a TOML file"),
        ({"codebook": "file"}, "Choose the codebook’s TOML file"),
        ({"codebook": "project", "project": theirs.pk}, "Choose one of your projects"),
    ]:
        page = client.post("/projects/new/", {"name": "Study", **fields}).text
        assert all(part in page for part in (says, 'value="Study"', f'value="{fields["codebook"]}" checked'))
        assert f">{theirs.name} (" not in page

    page = client.post("/projects/new/", {"name": project.name, "codebook": "file", "file": toml_file()}).text
    assert "ours.toml is still here" in page
    kept = html.unescape(re.search(r'name="kept_file" value="([^"]*)"', page)[1]).replace("\n", "\r\n")
    client.post("/projects/new/", {"name": "Study", "codebook": "file", "kept_file": kept})
    assert Project.objects.get(name="Study").codebook == OWN


def test_a_project_can_choose_until_its_first_label(client, project, admin, request):
    client.force_login(admin)
    address = f"/projects/{project.pk}/choose-codebook/"
    assert address in client.get(f"/projects/{project.pk}/").text
    for _ in range(2):
        assert "SemEval-2023" in client.post(address, {"codebook": "semeval-2023"}, follow=True).text
    project.refresh_from_db()
    assert (project.codebook, project.codebook_changes.get().user) == (built_in("semeval-2023"), admin)

    label(request.getfixturevalue("work"), "vile", "Straw_Man")
    assert "has labels" in client.post(address, {"codebook": "slavic-2025"}).text
    assert project.codebook_changes.count() == 1


def test_by_the_api(client, project, admin, outsider):
    headers = {"Authorization": f"Bearer {tokens.make(user=admin, name='Script', read_only=False)}"}

    def create(**body):
        return client.post("/api/v1/projects/", body, content_type="application/json", headers=headers)

    assert create(name="A", codebook="semeval-2023").json()["codebook"] == built_in("semeval-2023").name
    create(name="B", codebook_of=create(name="C", codebook_toml=to_toml(OWN)).json()["id"])
    create(name="D", techniques=["Irony", "Ложь"])
    assert [one.codebook for one in Project.objects.filter(name__in="BCD")] == [OWN] * 3
    for wrong in ({"codebook": "/etc/hostname"}, {"techniques": []}, {"codebook": "ptc", "techniques": ["A"]}):
        assert create(name="E", **wrong).status_code == (409 if "techniques" in wrong else 400)
    assert create(name="E", codebook_of=outsider.memberships.get().project_id).status_code == 404


def test_by_command(project, tmp_path):
    file, out = loose(tmp_path, **{"a.jsonl": labelled(span("vile", "Straw_Man"))}) / "a.jsonl", tmp_path / "book.toml"
    for _ in range(2):
        call_command("import_articles", file, codebook="semeval-2023")
    with pytest.raises(CommandError, match="has labels"):
        call_command("import_articles", file, codebook="ptc")
    with pytest.raises(CommandError, match="There is no codebook “semeval”"):
        call_command("import_articles", file, codebook="semeval", project="Copy")
    assert (project.jobs.filter(kind="import").count(), Project.objects.count()) == (2, 1)

    project = people.default_project()
    edit(project, edits.split, "Doubt", [{"name": "Сомнение"}, {"name": 'A "slur"'}])
    call_command("export_codebook", out=out)
    call_command("import_articles", file, codebook=str(out), project="Copy")
    assert Project.objects.get(name="Copy").codebook == load_codebook(str(out)) == project.codebook
