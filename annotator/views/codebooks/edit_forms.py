"""A form for each change that an admin can make to a codebook."""

from collections.abc import Iterator
from typing import Any, ClassVar

from django import forms
from django.http import QueryDict

from annotator.views.codebooks.fields import Hue, Key, Lines, Words
from ml.codebooks import edits
from ml.codebooks.codebook import Codebook
from ml.errors import Refusal

EXAMPLES = "One on each line. Where one has more than the span, put that in [[double brackets]]."
MOST_PARTS = 4  # of one split


class EditForm(forms.Form):
    """A change of one `node`. It is filled in from the `base` codebook, and can be applied to a later one."""

    action: ClassVar[str]
    title: ClassVar[str]
    hint: ClassVar[str] = ""

    def __init__(self, base: Codebook, node: str, data: QueryDict | None = None) -> None:
        super().__init__(data, auto_id=f"{self.action}-%s", label_suffix="")
        self.base, self.node = base, node
        self.fill()

    def fill(self) -> None:
        """Set the first values and the choices."""

    def apply(self, codebook: Codebook) -> Codebook:
        raise NotImplementedError

    def start_from(self, source: object, *names: str, prefix: str = "") -> None:
        self.initial = {**self.initial, **{prefix + name: getattr(source, name) for name in names}}

    def changes(self, now: object, *names: str, prefix: str = "") -> dict[str, Any]:
        """Those of these fields that the admin has changed. A list keeps what others have added to it meanwhile."""
        found = {name: self.cleaned_data[prefix + name] for name in names if prefix + name in self.changed_data}
        for name, value in found.items():
            if isinstance(value, tuple):
                added = (item for item in getattr(now, name) if item not in self.initial[prefix + name])
                found[name] = tuple(dict.fromkeys([*value, *added]))
        return found


class DescribeCodebook(EditForm):
    action, title = "describe-codebook", "Name and instructions"

    name = Words("Name", 100, required=True)
    summary = Words("Summary", 200)
    instructions = Lines("What to mark", hint="One rule on each line. The guideline begins with these.")
    credit = Words("Credit", 2000, rows=2, hint="Whose techniques these are, and who wrote the words.")

    def fill(self) -> None:
        self.start_from(self.base, *self.fields)

    def apply(self, codebook: Codebook) -> Codebook:
        return edits.describe_codebook(codebook, **self.changes(codebook, *self.fields))


class DescribeNode(EditForm):
    """A technique's or a question's own fields, and then those of the answer that leads to it."""

    title = "Wording"
    ANSWER = ("text", "definition", "examples", "hue")

    def add_answer(self, *, hint: str = "") -> None:
        if answer := edits.Draft(self.base).answers.get(self.node):
            asked = self.base.questions[answer.question].text
            self.fields["answer_text"] = Words(f"The answer to “{asked}”", 200, required=not hint, hint=hint)
            if not hint or answer.definition or answer.examples:
                self.fields["answer_definition"] = Words("That answer’s explanation", 2000, rows=2)
                self.fields["answer_examples"] = Lines("That answer’s examples", hint=EXAMPLES)
            self.fields["answer_hue"] = Hue(answer.hue)
            self.start_from(answer, *self.ANSWER, prefix="answer_")

    def with_answer(self, codebook: Codebook) -> Codebook:
        fields = self.changes(edits.Draft(codebook).answers.get(self.node), *self.ANSWER, prefix="answer_")
        return edits.describe_answer(codebook, self.node, **fields) if fields else codebook


class DescribeTechnique(DescribeNode):
    action = "describe-technique"
    OWN = ("name", "tag", "key", "definition", "examples", "aliases")

    name = Words("Name", 100, required=True)
    tag = Words("Short name", 24, hint="It stands over a span. By default, the start of the name.")
    key = Key("Without one, annotators press / and type the name.")
    definition = Words("Definition", 2000, rows=3)
    examples = Lines("Examples", hint=EXAMPLES)
    aliases = Lines("Other names", 100, hint="One on each line. An uploaded file may call it by these.")

    def fill(self) -> None:
        self.start_from(edits.Draft(self.base).technique(self.node), *self.OWN)
        self.add_answer(hint="By default, its name.")

    def apply(self, codebook: Codebook) -> Codebook:
        fields = self.changes(edits.Draft(codebook).technique(self.node), *self.OWN)
        if "name" in fields:
            fields.setdefault("tag", "")  # the old short name would go on standing over spans
        return self.with_answer(edits.describe_technique(codebook, self.node, **fields))


class DescribeQuestion(DescribeNode):
    action = "describe-question"

    text = Words("Question", 200, required=True)
    topic = Words("Heading", 200, hint="The question in a few words, for tables.")

    def fill(self) -> None:
        self.start_from(edits.Draft(self.base).question(self.node), "text", "topic")
        self.add_answer()

    def apply(self, codebook: Codebook) -> Codebook:
        return self.with_answer(edits.describe_question(codebook, self.node, **self.changes(None, "text", "topic")))


class AddTechnique(EditForm):
    action, title = "add-technique", "Add a technique"
    hint = "It becomes this question’s last answer. The model learns it from its definition and examples at once."

    name = Words("Name", 100, required=True)
    definition = Words("Definition", 2000, rows=2)
    examples = Lines("Examples", hint=EXAMPLES)
    answer = Words("The answer that leads to it", 200, hint="By default, its name.")
    key = Key("By default, a free letter.")

    def apply(self, codebook: Codebook) -> Codebook:
        given = {name: value for name, value in self.cleaned_data.items() if value}
        return edits.add_technique(codebook, self.node, **given)


class AddQuestion(EditForm):
    action, title = "add-question", "Add a question"
    hint = "It follows this one, and tells some answers apart."

    text = Words("The new question", 200, required=True)
    answer = Words("The answer here that leads to it", 200, required=True)
    moved = forms.MultipleChoiceField(
        label="Answers that move under it", required=False, widget=forms.CheckboxSelectMultiple
    )
    names = Lines("New techniques under it", 100)

    def fill(self) -> None:
        _offer(self.fields["moved"], [(answer.to, answer.text) for answer in self.base.questions[self.node].answers])

    def apply(self, codebook: Codebook) -> Codebook:
        data, old = self.cleaned_data, codebook
        if not (data["moved"] or data["names"]):
            raise Refusal("A question needs answers. Tick some, or name new techniques.")
        for name in data["names"]:
            codebook = edits.add_technique(codebook, self.node, name)
        nodes = [*data["moved"], *(id for id in codebook.techniques if id not in old.techniques)]
        return edits.add_question(codebook, data["text"], data["answer"], nodes)


class Move(EditForm):
    action, title = "move", "Move"

    place = forms.ChoiceField(label="To")

    def fill(self) -> None:
        questions = (q for q in self.base.questions.values() if self.node not in self.base.lineage(q.id))
        _offer(self.fields["place"], [("", "Choose a place"), *((q.text, list(self._places(q.id))) for q in questions)])

    def _places(self, question: str) -> Iterator[tuple[str, str]]:
        others = [answer for answer in self.base.questions[question].answers if answer.to != self.node]
        for position, words in enumerate(["First", *(f"After “{answer.text}”" for answer in others)]):
            yield f"{question} {position}", words

    def apply(self, codebook: Codebook) -> Codebook:
        question, position = self.cleaned_data["place"].split()
        return edits.move(codebook, self.node, question, int(position))


class Merge(EditForm):
    action, title = "merge", "Merge into another"
    hint = "Its labels and its examples go to the other technique."

    into = forms.ChoiceField(label="Merge it into")

    def fill(self) -> None:
        others = ((id, technique.name) for id, technique in self.base.techniques.items() if id != self.node)
        _offer(self.fields["into"], [("", "Choose a technique"), *sorted(others, key=lambda one: one[1].casefold())])

    def apply(self, codebook: Codebook) -> Codebook:
        return edits.merge(codebook, self.node, self.cleaned_data["into"])


class Split(EditForm):
    action, title = "split", "Split"
    hint = "New techniques take its place. People then decide which of them each of its labels is."

    def fill(self) -> None:
        for number in range(1, MOST_PARTS + 1):
            name = f"Part {number}" if number <= 2 else f"Part {number}, if any"
            self.fields[f"name{number}"] = Words(name, 100, required=number <= 2)
            self.fields[f"definition{number}"] = Words(f"Definition of part {number}", 2000)

    def apply(self, codebook: Codebook) -> Codebook:
        numbers = range(1, MOST_PARTS + 1)
        parts = [{key: self.cleaned_data[f"{key}{number}"] for key in ("name", "definition")} for number in numbers]
        if any(part["definition"] and not part["name"] for part in parts):
            raise Refusal("A part has a definition, but no name.")
        return edits.split(codebook, self.node, [part for part in parts if part["name"]])


class Retire(EditForm):
    action, title = "retire", "Retire"
    hint = "It leaves the tree. Its labels stay until a person decides what each one is."

    def apply(self, codebook: Codebook) -> Codebook:
        return edits.retire(codebook, self.node)


class RemoveQuestion(EditForm):
    action, title = "remove-question", "Remove"
    hint = "Its answers move up to the question before it. No technique goes."

    def apply(self, codebook: Codebook) -> Codebook:
        return edits.remove_question(codebook, self.node)


def _offer(field: Any, choices: list[tuple[str, Any]]) -> None:
    field.choices = choices


def forms_for(codebook: Codebook, node: str) -> list[type[EditForm]]:
    """What can be done to a technique or a question, or else to the codebook as a whole. The long form comes last."""
    if node in codebook.techniques:
        return [Move, Merge, Split, Retire, DescribeTechnique]
    if node in codebook.questions:
        return [AddTechnique, AddQuestion, *([Move, RemoveQuestion] * (node != codebook.root)), DescribeQuestion]
    return [DescribeCodebook]
