"""A codebook: a study's techniques, and the decision tree that leads to them. It is an immutable value.

Questions and techniques are the tree's nodes, and their ids never change. Each node but the root is reached by exactly
one answer, so an answer is identified by the node that it leads to. A technique that leaves the tree stays in the
codebook as retired, so that old labels and models can still be read.
"""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import median
from typing import Annotated, Any, NamedTuple

from pydantic import ConfigDict, Field, StringConstraints, TypeAdapter, with_config

from ml.errors import Refusal
from ml.text.stored_text import fold

MOST_EXAMPLES = 50

Id = Annotated[str, StringConstraints(min_length=1, max_length=64)]
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100)]
Tag = Annotated[str, StringConstraints(strip_whitespace=True, max_length=24)]
Line = Annotated[str, StringConstraints(strip_whitespace=True, max_length=200)]
Prose = Annotated[str, StringConstraints(strip_whitespace=True, max_length=2000)]
Examples = Annotated[tuple[Annotated[Prose, StringConstraints(min_length=1)], ...], Field(max_length=MOST_EXAMPLES)]

_no_other_keys = with_config(ConfigDict(extra="forbid"))

INSTRUCTIONS = (
    "Mark the least text that holds the technique. That may be one word or several sentences.",
    "Spans may lie inside each other or cross, and one span can have several techniques.",
    "Judge how the passage persuades, whichever side it is on and whether or not it is true.",
    "Read the whole article. What you leave unmarked counts as free of propaganda.",
)


@_no_other_keys
@dataclass(frozen=True, kw_only=True)
class Technique:
    id: Id
    name: Name
    tag: Tag = ""  # the short name over a span. By default, the start of its name
    key: Annotated[str, StringConstraints(max_length=1)] = ""
    frequency: Annotated[float, Field(ge=0, le=1e9)] = 0  # how common it is beside the others. 0 for unknown
    aliases: tuple[Name, ...] = ()  # other names that a file may call it by
    counterparts: tuple[Id, ...] = ()  # the techniques of other codebooks that it is, or is a part of
    definition: Prose = ""
    examples: Examples = ()  # one may come with its context, as in "a [[brazen]] plan"
    retired: bool = False
    successors: tuple[Id, ...] = ()  # of a retired one: the one that it was merged into, or those it was split into


@_no_other_keys
@dataclass(frozen=True, kw_only=True)
class Answer:
    to: Id
    text: Line = ""  # these three come from the technique that it leads to, unless it has its own
    definition: Prose = ""
    examples: Examples = ()
    hue: Annotated[int, Field(ge=0, le=360)] | None = None  # colours everything below it
    question: str = ""  # filled in by the codebook


@_no_other_keys
@dataclass(frozen=True, kw_only=True)
class Question:
    id: Id
    text: Annotated[Line, StringConstraints(min_length=1)]
    topic: Line = ""  # the question in a few words, for headings. By default, its text
    answers: tuple[Answer, ...] = ()


class Exit(NamedTuple):
    """A way to leave the tree without a technique."""

    id: str
    name: str
    key: str
    definition: str


EXITS = {
    "none": Exit("none", "No technique here", "x", "The passage is fair comment or plain reporting."),
    "unjudgeable": Exit(
        "unjudgeable", "Cannot be judged", "u", "Deciding would take information from outside the article."
    ),
}


@_no_other_keys
@dataclass(frozen=True, kw_only=True, eq=False)
class Codebook:
    """Its fields are as they were written. Its properties fill in the defaults, and are what to read."""

    name: Name
    summary: Line = ""
    credit: Prose = ""  # whose techniques these are, and who wrote the words
    instructions: Examples = INSTRUCTIONS  # on what to mark
    passages: tuple[Id, ...] | None = None  # the built-in codebooks whose passages teach its starter. By default all
    written_questions: Annotated[tuple[Question, ...], Field(alias="questions")]  # the first is the root
    written_techniques: Annotated[tuple[Technique, ...], Field(alias="techniques")]

    def as_data(self) -> dict[str, Any]:
        """Plain lists and mappings, without the defaults. Only lists keep order, since a database may sort keys."""
        data: dict[str, Any] = SCHEMA.dump_python(self, mode="json", by_alias=True, exclude_defaults=True)
        return data

    @cached_property
    def hash(self) -> str:
        return hashlib.sha256(json.dumps(self.as_data(), sort_keys=True).encode()).hexdigest()[:16]

    def __hash__(self) -> int:
        return hash(self.hash)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Codebook) and self.hash == other.hash

    @property
    def exits(self) -> Mapping[str, Exit]:
        return EXITS

    @cached_property
    def known(self) -> Mapping[str, Technique]:
        """Every technique that it has had, retired or not."""
        return {t.id: t if t.tag else replace(t, tag=_shortened(t.name)) for t in self.written_techniques}

    @cached_property
    def techniques(self) -> Mapping[str, Technique]:
        """The techniques in the tree."""
        return {id: technique for id, technique in self.known.items() if not technique.retired}

    def technique(self, id: str) -> Technique:
        """Any technique that a label may name. One that the codebook never had counts as retired."""
        return self.known.get(id) or Technique(id=id, name=id, tag=_shortened(id), retired=True)

    @cached_property
    def questions(self) -> Mapping[str, Question]:
        return {
            q.id: replace(q, topic=q.topic or q.text, answers=tuple(self._filled_in(a, q.id) for a in q.answers))
            for q in self.written_questions
        }

    def _filled_in(self, answer: Answer, question: str) -> Answer:
        if t := self.techniques.get(answer.to):
            text, definition = answer.text or t.name, answer.definition or t.definition
            answer = replace(answer, text=text, definition=definition, examples=answer.examples or t.examples)
        return replace(answer, question=question)

    @cached_property
    def answers(self) -> Mapping[str, Answer]:
        return {answer.to: answer for question in self.questions.values() for answer in question.answers}

    @property
    def root(self) -> str:
        return self.written_questions[0].id

    def path(self, node: str) -> list[Answer]:
        """The answers that lead from the root to a node. There are none to a node that is not in the tree."""
        answer = self.answers.get(node)
        return [*self.path(answer.question), answer] if answer else []

    def lineage(self, node: str) -> list[str]:
        """The nodes from the root to a node, both included. A retired technique hangs from the root."""
        return [self.root, *([answer.to for answer in self.path(node)] or [node] * (node != self.root))]

    @cached_property
    def _below(self) -> Mapping[str, tuple[str, ...]]:
        below = defaultdict(list)
        for technique in self.techniques:
            for node in self.lineage(technique):
                below[node].append(technique)
        return {node: tuple(techniques) for node, techniques in below.items()}

    def below(self, node: str) -> tuple[str, ...]:
        """The techniques at or under a node."""
        return self._below[node]

    def hue(self, node: str) -> int | None:
        return next((a.hue for a in reversed(self.path(node)) if a.hue is not None), None)

    @cached_property
    def frequencies(self) -> Mapping[str, float]:
        """How common each technique is. One without a frequency is taken to be as common as the middle one."""
        usual = median([t.frequency for t in self.techniques.values() if t.frequency] or [1])
        return {id: technique.frequency or usual for id, technique in self.techniques.items()}

    def rarest(self, techniques: Iterable[str]) -> str:
        return min(techniques, key=lambda id: (self.frequencies[id], id))

    def answer_probabilities(self, techniques: Mapping[str, float]) -> dict[str, float]:
        """Each answer's probability given that its question is reached, from the mass below it."""
        mass = {node: sum(techniques[t] for t in below) for node, below in self._below.items()}
        return {
            a.to: mass[a.to] / mass[q.id] if mass[q.id] else 1 / len(q.answers)
            for q in self.questions.values()
            for a in q.answers
        }

    def merged(self, id: str) -> str:
        """The technique that a label of this one has, after any merges."""
        successors = self.technique(id).successors
        return self.merged(successors[0]) if len(successors) == 1 else id

    def heirs(self, id: str) -> tuple[str, ...]:
        """The techniques in the tree that a label of this one may be: itself, or those that took its place."""
        return self._heirs.get(id, ())

    @cached_property
    def _heirs(self) -> Mapping[str, tuple[str, ...]]:
        heirs: dict[str, tuple[str, ...]] = {id: (id,) for id in self.techniques}

        def of(id: str) -> tuple[str, ...]:
            if id not in heirs:
                heirs[id] = tuple(dict.fromkeys(heir for other in self.known[id].successors for heir in of(other)))
            return heirs[id]

        return {id: of(id) for id in self.known}

    @cached_property
    def _spellings(self) -> Mapping[str, str]:
        """Names go before ids, and those before aliases. A spelling that two techniques share means neither."""
        spellings: dict[str, str] = {}
        for techniques in ([t for t in self.known.values() if t.retired], list(self.techniques.values())):
            aliases = [(alias, t.id) for t in techniques for alias in t.aliases]
            for names in (aliases, [(t.id, t.id) for t in techniques], [(t.name, t.id) for t in techniques]):
                meanings = defaultdict(set)
                for name, id in names:
                    meanings[fold(name)].add(id)
                spellings |= {name: min(ids) if len(ids) == 1 else "" for name, ids in meanings.items()}
        return spellings

    def find(self, name: str) -> str:
        """The technique that an id or a name means, whatever its case, spaces and punctuation. Empty if none.

        A long name may end with the usual one in brackets, as in “Presenting Irrelevant Data (Red Herring)”.
        """
        found = name if name in self.known else self._spellings.get(fold(name), "")
        if not found and name.rstrip().endswith(")"):
            found = self._spellings.get(fold(name.rpartition("(")[2]), "")
        return found and self.merged(found)

    def identify(self, name: str) -> str:
        """As `find`, but an unknown name is refused."""
        if technique := self.find(name):
            return technique
        raise Refusal(f"“{name[:60]}” is not a known technique")


SCHEMA = TypeAdapter(Codebook)


def _shortened(name: str) -> str:
    return name if len(name) <= 18 else f"{name[:17].rstrip()}…"


def ranked(probabilities: Mapping[str, float]) -> list[str]:
    """The techniques, likeliest first. Ties go by name, since a mapping stored as JSON may lose its order."""
    return sorted(probabilities, key=lambda technique: (-probabilities[technique], technique))
