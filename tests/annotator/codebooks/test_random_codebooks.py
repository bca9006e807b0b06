"""Whatever is done to a codebook, no label is lost or changes its meaning. Plain sets say what each should be."""

import itertools
import json
from contextlib import suppress
from random import Random

import pytest

from annotator.formats.writers import FORMATS
from annotator.models import Annotation, Role
from annotator.services.codebooks import undecided
from annotator.services.corpus import exports
from annotator.services.labelling import article_status, editing
from annotator.services.labelling.changes import Change
from annotator.services.learning import training
from annotator.services.team import people
from ml import neural
from ml.codebooks import edits
from ml.codebooks.files import from_toml, to_toml
from ml.errors import Refusal
from ml.text.documents import Span, read_snapshot
from tests.annotator.codebooks.conftest import edit, undo
from tests.annotator.conftest import add_member, at, change, import_paths, label, paste, run_queued

WORDS = ["harbour", "levy", "mayor", "treaty", "library", "ferry"]


class Study:
    def __init__(self, seed):
        self.draw, self.names = Random(seed), (f"Kind {number}" for number in itertools.count())
        book = edits.from_names("\n".join(itertools.islice(self.names, self.draw.randint(2, 12))))
        for _ in range(self.draw.randint(0, 4)):
            book = edits.add_question(book, *self.new_question(book))
        self.project = people.create_project(name="Study", codebook=book)
        self.user = add_member(self.project, Role.ANNOTATOR, "labeller")
        articles = [paste(self.project, f"Report {n} is on the {', the '.join(WORDS)}.") for n in range(4)]
        self.works = [article_status.own_assignment(article=article, user=self.user) for article in articles]
        self.chosen = set()  # (work, word, technique), as the person labelled
        self.merges = {}  # the technique that each has been merged into
        self.history = []  # each change, with the merges that undoing it brings: None ends one

    def new_question(self, book):
        answers = [answer.to for answer in self.draw.choice(list(book.questions.values())).answers]
        return "Which?", "One of these", self.draw.sample(answers, self.draw.randint(1, len(answers)))

    def meaning(self, technique):
        return self.meaning(self.merges[technique]) if technique in self.merges else technique

    def expected(self):
        return {(work, word, self.meaning(technique)) for work, word, technique in self.chosen}

    def record(self, made, merges):
        self.history.append((made, {technique: self.merges.get(technique) for technique in merges}))
        self.merges = {old: new for old, new in (self.merges | merges).items() if new}

    def step(self):
        project, draw, book = self.project, self.draw, self.project.codebook
        one, other = (draw.choice(list(book.techniques)) for _ in range(2))
        node, question = draw.choice(list(book.answers)), draw.choice(list(book.questions))
        work, word = draw.choice(self.works), draw.choice(WORDS)
        plain = {
            "rename": lambda: edit(project, edits.describe_technique, one, name=next(self.names)),
            "add": lambda: edit(project, edits.add_technique, question, next(self.names)),
            "ask": lambda: edit(project, edits.add_question, *self.new_question(book)),
            "unask": lambda: edit(project, edits.remove_question, question),
            "move": lambda: edit(project, edits.move, node, question, draw.randrange(3)),
            "retire": lambda: edit(project, edits.retire, one),
        }
        match draw.choice([*plain, "split", "decide", "slip", *["merge", "undo"] * 3, *["label"] * 8]):
            case "label" if (work, word, one) not in self.expected():
                label(work, word, one)
                self.chosen.add((work, word, one))
            case "slip" if any(found[:2] == (work, word) for found in self.chosen):
                editing.delete_span(change(work), **at(work, word))
                with suppress(Refusal):
                    self.record(edit(project, edits.merge, one, other), {one: other})
                editing.undo(change(work))
            case "merge":
                self.record(edit(project, edits.merge, one, other), {one: other})
            case "split":
                made = edit(project, edits.split, one, [{"name": next(self.names)} for _ in range(2)])
                self.history.append((made, dict.fromkeys(made.codebook.known[one].successors, one)))
            case "undo" if self.history:
                made, merges = draw.choice(self.history)
                self.record(undo(project, made), merges)
            case "decide" if row := undecided.waiting(self.user, project).first():
                work = next(work for work in self.works if work == row.assignment)
                word = work.article.text[row.start : row.end]
                is_new = (work, word, one) not in self.expected()
                undecided.decide(Change(work, self.user), uid=row.uid, saw=row.technique, decision=one)
                self.chosen = {c for c in self.chosen if (*c[:2], self.meaning(c[2])) != (work, word, row.technique)}
                self.chosen |= {(work, word, one)} if is_new else set()
            case name if name in plain:
                self.record(plain[name](), {})


def stored(project):
    rows = Annotation.objects.live().filter(assignment__article__project=project).select_related("assignment__article")
    return sorted((text := row.assignment.article.text, text[row.start : row.end], row.technique) for row in rows)


@pytest.mark.parametrize("seed", [*range(2), *(pytest.param(n, marks=pytest.mark.slow) for n in range(2, 60))])
def test_no_label_is_lost_or_changes_its_meaning(db, starter, tmp_path, seed):
    study = Study(seed)
    project = study.project
    for _ in range(70):
        with suppress(Refusal):  # such as a cycle, which must then leave all as it was
            study.step()
        expected = sorted((work.article.text, word, technique) for work, word, technique in study.expected())
        assert stored(project) == expected
    for work in study.works:
        editing.submit(change(work))
    book = project.codebook
    assert undecided.waiting(study.user, project).count() == sum(row[2] not in book.techniques for row in expected)

    twin = people.create_project(name="Twin", codebook=from_toml(to_toml(book).encode()))
    (tmp_path / "all.jsonl").write_bytes(b"".join(FORMATS["jsonl"].write(exports.Export(project))))
    import_paths(twin, tmp_path / "all.jsonl")
    assert stored(twin) == expected

    project.articles.update(split="train")
    training.start_training(project=project, user=None, recipe="quick", send=False)
    run_queued()
    version = project.versions.get(recipe="quick")
    taught = {
        (document.text, document.text[start:end], technique)
        for _, document in read_snapshot(version.snapshot.path)
        for start, end, technique in document.labels
    }
    assert {row for row in taught if "|" not in row[2]} >= {row for row in expected if row[2] in book.techniques}
    assert json.loads(version.snapshot.path.read_text().splitlines()[0]) == {"codebook": book.as_data()}
    (answer,) = neural.load(version.folder).predict("A vile plan", [Span(2, 6)])
    assert (list(answer), sum(answer.values())) == (list(book.techniques), pytest.approx(1))
