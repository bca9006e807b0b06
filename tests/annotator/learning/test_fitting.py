"""A project's model follows its codebook."""

from datetime import timedelta

import pytest
from django.urls import reverse
from django.utils import timezone

from annotator.models import Project
from annotator.services.findings import findings
from annotator.services.labelling import proposals
from annotator.services.learning import fitting, versions
from annotator.services.team import people
from ml import neural
from ml.codebooks import edits
from ml.codebooks.codebook import ranked
from ml.codebooks.files import built_in
from ml.codebooks.starter import Example, without_examples
from ml.errors import Refusal
from ml.proposals import Proposal
from ml.text.documents import Document, Label, Span
from tests.annotator.codebooks.conftest import edit, undo
from tests.annotator.conftest import hand_in, paste, run_queued

pytestmark = pytest.mark.usefixtures("starter")


def upkeep(project):
    """What the sweeper and the workers would do, once every pause has passed."""
    for field in ("starter_due_at", "training_due_at"):
        Project.objects.exclude(**{field: None}).update(**{field: timezone.now() - timedelta(seconds=1)})
    for _ in range(2):
        fitting.fit_where_due()
        run_queued()
    project.refresh_from_db()
    return versions.active_version(project)


def suggested(version, text):
    return ranked(neural.load(version.folder).predict(text, [Span(0, len(text))])[0])[0]


@pytest.fixture
def own(db):
    book = edits.flat(["Weather", "Cooking"])
    book = edits.add_example(edits.add_example(book, "Weather", "Rain and storms"), "Cooking", "Fry the onions")
    return people.create_project(name="Own", codebook=book)


def test_a_new_codebook_gets_a_starter_from_its_examples_and_never_ptcs(own, starter):
    assert versions.active_version(own) is None
    with pytest.raises(Refusal, match="too few"):
        versions.activate(project=own, version=starter, user=None)
    version = upkeep(own)
    assert [suggested(version, text) for text in ("Snow and wind tomorrow", "Boil the potatoes")] == [
        "Weather",
        "Cooking",
    ]

    edit(own, edits.describe_technique, "Weather", key="z")
    assert (own.starter_due_at, upkeep(own)) == (None, version)
    added = edit(own, edits.add_technique, "which", "Football", examples=("The striker scored a goal",))
    assert suggested(upkeep(own), "A late goal by the striker") == "Football"
    undo(own, added)
    assert upkeep(own) == version


def test_a_technique_that_is_added_is_learned_from_the_labels_so_far(client, project, admin, annotator):
    edit(project, edits.add_technique, "pushes", "Irony")
    client.force_login(admin)
    assert "starter cannot suggest</b> Irony." in client.get(reverse("models", args=[project.pk])).text
    article = paste(project, "What a splendid idea that was.")
    project.articles.update(split="train")
    hand_in(article, annotator, ("splendid idea", "Irony"))
    edit(project, edits.split, "Doubt", [{"name": "Of people"}, {"name": "Of facts"}])
    version = upkeep(project)
    assert (version.recipe, version.labels, version.codebook) == ("quick", 1, project.codebook)


def test_findings_give_no_rate_for_what_the_model_does_not_know(project, article, reviewer, starter):
    def found(technique):
        return Proposal(Span(2, 8), 0.9, dict.fromkeys(built_in().techniques, 0) | {technique: 1})

    proposals.store_scan(article, starter, [found("Doubt"), found("Slogans")._replace(span=Span(9, 13))])
    edit(project, edits.merge, "Slogans", "Repetition")
    edit(project, edits.split, "Doubt", [{"name": "Of people"}, {"name": "Of facts"}])

    read = findings.report(reviewer, project, version=starter.pk)["total"]["model"]
    assert (read["labels"]["all"], read["labels"]["Repetition"], read["rates"].get("Of_facts")) == (2, 1, None)


def test_a_label_that_was_made_an_example_is_not_scored():
    document = Document("1", "A vile plan. A [sic] vile plot.", (Label(2, 6, "Doubt"), Label(21, 25, "Doubt")))
    example = str(Example.at(document.text, Span(21, 25), document.language))
    assert example == "A (sic) [[vile]] plot."
    assert without_examples(document, edits.add_example(built_in(), "Doubt", example)).spans == [Span(2, 6)]
