"""The changes that can be made to a codebook. Each gives a new, checked codebook, and leaves the old one as it is."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count
from string import ascii_lowercase
from typing import Any

import regex

from ml.codebooks.checks import MOST_TECHNIQUES, RESERVED_IDS, RESERVED_KEYS
from ml.codebooks.codebook import MOST_EXAMPLES, Answer, Codebook, Question, Technique
from ml.codebooks.files import BUILT_IN, built_in, checked
from ml.codebooks.name_lists import names_in
from ml.errors import Refusal
from ml.text.stored_text import fold

GOLDEN_ANGLE = 137.5  # hues this far apart stay apart, however many there are


class Draft:
    """A codebook taken apart, so that it can be changed. Each answer names its question, and siblings keep order."""

    def __init__(self, codebook: Codebook) -> None:
        self.codebook = codebook
        self.techniques = {technique.id: technique for technique in codebook.written_techniques}
        self.questions = {question.id: replace(question, answers=()) for question in codebook.written_questions}
        self.answers = {a.to: replace(a, question=q.id) for q in codebook.written_questions for a in q.answers}

    def finish(self) -> Codebook:
        """Put it together, in the tree's order. A question that has lost its last answer goes."""
        root = self.codebook.root
        while empty := self.questions.keys() - {answer.question for answer in self.answers.values()} - {root}:
            for id in empty:
                del self.questions[id]
                self.answers.pop(id, None)
        order = dict.fromkeys([*self._from(root), *self.questions, *self.techniques])  # the checks find any stray
        questions = (
            replace(self.questions[id], answers=tuple(replace(answer, question="") for answer in self.under(id)))
            for id in order
            if id in self.questions
        )
        techniques = (self.techniques[id] for id in order if id in self.techniques)
        return checked(replace(self.codebook, written_questions=tuple(questions), written_techniques=tuple(techniques)))

    def _from(self, node: str) -> Iterator[str]:
        yield node
        for answer in self.under(node):
            yield from self._from(answer.to)

    def under(self, question: str) -> list[Answer]:
        return [answer for answer in self.answers.values() if answer.question == question]

    def technique(self, id: str) -> Technique:
        if id not in self.techniques or self.techniques[id].retired:
            raise Refusal(f"“{self.codebook.technique(id).name}” is not among the codebook’s techniques.")
        return self.techniques[id]

    def question(self, id: str) -> Question:
        if id not in self.questions:
            raise Refusal("That question is not in the codebook.")
        return self.questions[id]

    def answer(self, node: str) -> Answer:
        if node not in self.answers:
            raise Refusal(
                "The first question stays where it is." if node in self.questions else "It is not in the tree."
            )
        return self.answers[node]

    def put(self, answer: Answer, position: int | None = None) -> None:
        """Add or move an answer, to a position among its siblings that counts from 0, or else after them."""
        self.answers.pop(answer.to, None)
        later = self.under(answer.question)[position:] if position is not None else []
        for one in (answer, *later):
            self.answers.pop(one.to, None)
            self.answers[one.to] = one

    def position(self, node: str) -> int:
        return self.under(self.answers[node].question).index(self.answers[node])

    def add(self, question: str, name: str, answer: str = "", position: int | None = None, **fields: Any) -> str:
        """Add a technique, and return its id. It gets a free key and a colour, unless it is given a key."""
        self.question(question)
        fields = {"key": self._free_key(name)} | fields
        id = fields.pop("id", "") or self._free_id(name)
        self.techniques[id] = Technique(id=id, name=name, **fields)
        is_coloured = any(answer.hue is not None for answer in self._above(question))
        hue = None if is_coloured else round(20 + GOLDEN_ANGLE * len(self.techniques)) % 360
        self.put(Answer(to=id, text=answer, question=question, hue=hue), position)
        return id

    def _above(self, node: str) -> Iterator[Answer]:
        while answer := self.answers.get(node):
            yield answer
            node = answer.question

    def _free_id(self, name: str) -> str:
        """An id that is made from a name, and that the codebook has never had."""
        stem = regex.sub(r"^[^\p{L}\p{N}]+", "", regex.sub(r"[^\w,.-]+", "_", name.strip()))[:58].rstrip("_") or "t"
        ids = (f"{stem}_{number}" if number > 1 else stem for number in count(1))
        taken = {fold(id) for id in (*self.techniques, *self.questions)}
        return next(id for id in ids if fold(id) not in taken and not RESERVED_IDS.fullmatch(id))

    def _free_key(self, name: str) -> str:
        taken = {t.key for t in self.techniques.values() if not t.retired} | RESERVED_KEYS.keys()
        letters = (letter for letter in f"{name.lower()}{ascii_lowercase}" if letter in ascii_lowercase)
        return next((letter for letter in letters if letter not in taken), "")

    def retire(self, id: str, successors: Sequence[str] = ()) -> None:
        self.techniques[id] = replace(self.technique(id), retired=True, successors=tuple(successors))
        del self.answers[id]

    def dissolve(self, question: str) -> None:
        """Take a question out of the tree. Its answers take its place."""
        above, position = self.answer(question), self.position(question)
        for offset, answer in enumerate(self.under(question)):
            hue = above.hue if answer.hue is None else answer.hue
            self.put(replace(answer, question=above.question, hue=hue), position + offset)
        del self.answers[question], self.questions[question]


def describe_codebook(codebook: Codebook, **fields: Any) -> Codebook:
    """Change its `name`, `summary`, `credit` or `instructions`."""
    return checked(replace(codebook, **fields))


def describe_technique(codebook: Codebook, id: str, **fields: Any) -> Codebook:
    """Change a technique's name, tag, key, definition, examples or aliases. Files may still use its old name."""
    draft = Draft(codebook)
    old = draft.technique(id)
    new = replace(old, **fields)
    if fold(old.name) not in map(fold, (new.name, id, *new.aliases)):
        new = replace(new, aliases=(*new.aliases, old.name))
    draft.techniques[id] = new
    return draft.finish()


def describe_question(codebook: Codebook, id: str, **fields: Any) -> Codebook:
    """Change a question's `text` or `topic`."""
    draft = Draft(codebook)
    draft.questions[id] = replace(draft.question(id), **fields)
    return draft.finish()


def describe_answer(codebook: Codebook, node: str, **fields: Any) -> Codebook:
    """Change the text, definition, examples or hue of the answer that leads to a node."""
    draft = Draft(codebook)
    draft.answers[node] = replace(draft.answer(node), **fields)
    return draft.finish()


def add_example(codebook: Codebook, id: str, example: str) -> Codebook:
    examples = dict.fromkeys([*Draft(codebook).technique(id).examples, example.strip()])
    if len(examples) > MOST_EXAMPLES:
        raise Refusal(f"A technique can have {MOST_EXAMPLES} examples. An admin can remove some on the Codebook page.")
    return describe_technique(codebook, id, examples=tuple(examples))


def add_technique(codebook: Codebook, question: str, name: str, answer: str = "", **fields: Any) -> Codebook:
    """Add a technique as a question's last answer, whose text is `answer` or else the name."""
    draft = Draft(codebook)
    draft.add(question, name, answer, **fields)
    return draft.finish()


def add_names(codebook: Codebook, names: Sequence[str]) -> Codebook:
    """Add techniques that are known by name alone, as answers to the first question."""
    draft = Draft(codebook)
    if len(names) > MOST_TECHNIQUES:
        raise Refusal(f"A codebook can have {MOST_TECHNIQUES} techniques, and these are {len(names):,} names.")
    for name in names:
        draft.add(codebook.root, name, **_borrowed(name, codebook))
    return draft.finish()


def _borrowed(name: str, codebook: Codebook) -> dict[str, Any]:
    """The words of the built-in technique with this name, and the link through which its passages and models serve."""
    for other in map(built_in, reversed(BUILT_IN)):
        if (technique := other.techniques.get(other.find(name))) and technique.id not in codebook.known:
            links = technique.id, *(id for id in technique.counterparts if id not in other.known)
            return {"counterparts": links, "definition": technique.definition, "examples": technique.examples}
    return {}


def from_names(text: str) -> Codebook:
    """A flat codebook, whose one question leads to each technique. `text` is a list of their names."""
    if not (names := names_in(text)):
        raise Refusal("Give the techniques’ names, one on each line.")
    return flat(names)


def flat(names: Sequence[str]) -> Codebook:
    root = Question(id="which", text="Which technique is it?", topic="Which technique?")
    return add_names(Codebook(name="Our own", written_questions=(root,), written_techniques=()), names)


def add_question(codebook: Codebook, text: str, answer: str, nodes: Sequence[str], **fields: Any) -> Codebook:
    """Put a new question over some answers of one question. The `answer` that leads to it takes their place."""
    draft = Draft(codebook)
    if len(parents := {draft.answer(node).question for node in nodes}) != 1:
        raise Refusal("Choose the answers that the new question is to tell apart. They must be of one question.")
    id, position = f"question-{codebook.hash[:8]}", min(map(draft.position, nodes))
    while id in draft.questions:
        id += "-2"
    draft.questions[id] = Question(id=id, text=text, **fields)
    draft.put(Answer(to=id, text=answer, question=parents.pop()), position)
    for node in dict.fromkeys(nodes):
        draft.put(replace(draft.answers[node], question=id))
    return draft.finish()


def remove_question(codebook: Codebook, id: str) -> Codebook:
    """Its answers move up to the question before it."""
    draft = Draft(codebook)
    draft.question(id)
    draft.dissolve(id)
    return draft.finish()


def move(codebook: Codebook, node: str, question: str, position: int | None = None) -> Codebook:
    """Make a technique, or a question with all below it, an answer to `question`: at `position` from 0, or last."""
    draft = Draft(codebook)
    answer, target = draft.answer(node), draft.question(question)
    if node in codebook.lineage(question):
        raise Refusal(f"That would make a cycle: “{target.text}” is reached through the answer that you are moving.")
    draft.put(replace(answer, question=question), position)
    return draft.finish()


def merge(codebook: Codebook, id: str, into: str) -> Codebook:
    """Retire a technique in favour of another, which gets its labels and its examples."""
    draft = Draft(codebook)
    old, heir = draft.technique(id), draft.technique(into)
    if id == into:
        raise Refusal("Choose another technique to merge it into.")
    frequency = codebook.frequencies[id] + codebook.frequencies[into] if old.frequency or heir.frequency else 0
    examples = tuple(dict.fromkeys([*heir.examples, *old.examples]))[:MOST_EXAMPLES]
    draft.techniques[into] = replace(heir, examples=examples, frequency=frequency)
    draft.retire(id, [into])
    return draft.finish()


def split(codebook: Codebook, id: str, parts: Sequence[dict[str, Any]]) -> Codebook:
    """Retire a technique in favour of new ones in its place. A part has a `name`, and any other field of a technique.

    The first part gets the old one's key. People decide which part each of its labels is.
    """
    draft = Draft(codebook)
    old, above, position = draft.technique(id), draft.answer(id), draft.position(id)
    if len(parts) < 2:
        raise Refusal("Name at least two techniques to split it into.")
    draft.retire(id)
    ids = []
    for offset, part in enumerate(parts):
        inherited: dict[str, Any] = {"frequency": old.frequency / len(parts)} | ({"key": old.key} if not offset else {})
        ids.append(draft.add(above.question, position=position + offset, **inherited | part))
        if above.hue is not None:
            draft.answers[ids[-1]] = replace(draft.answers[ids[-1]], hue=above.hue)
    draft.techniques[id] = replace(draft.techniques[id], successors=tuple(ids))
    return draft.finish()


def retire(codebook: Codebook, id: str) -> Codebook:
    """Take a technique out of the tree. People decide what becomes of each of its labels."""
    draft = Draft(codebook)
    draft.retire(id)
    return draft.finish()
