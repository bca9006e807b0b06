"""A walk through the decision tree, with or without a model's help."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache

from django.utils.functional import cached_property

from annotator.models import Origin
from ml.codebooks.codebook import Answer, Codebook, ranked

SURE = 0.8  # the focus skips a question whose suggested answer is at least this probable


@dataclass(frozen=True)
class Walk:
    """How far a person has come in the tree for one span, and the path that the suggestion takes from there."""

    codebook: Codebook
    given: tuple[str, ...] = ()  # the person's answers, from the root down; those between were the model's
    techniques: Mapping[str, float] | None = None  # the suggestion
    held: str = ""  # a question that the person went to, and that so keeps the focus

    @classmethod
    def of(
        cls, codebook: Codebook, given: Iterable[str], techniques: Mapping[str, float] | None = None, held: str = ""
    ) -> "Walk":
        """A walk from those of the `given` answers that lie on the path to the last of them."""
        answers = [node for node in given if node in codebook.answers]
        lineage = codebook.lineage(answers[-1]) if answers else []
        return cls(codebook, tuple(node for node in lineage if node in answers), techniques, held)

    @property
    def reached(self) -> str:
        return self.given[-1] if self.given else self.codebook.root

    @cached_property
    def ranking(self) -> list[tuple[str, float]]:
        """The techniques that the person's answers leave possible, with their probabilities among those."""
        if self.techniques is None:
            return []
        possible = {t: self.techniques[t] for t in self.codebook.below(self.reached)}
        mass = sum(possible.values())
        return [(t, possible[t] / mass if mass else 1 / len(possible)) for t in ranked(possible)]

    @cached_property
    def probabilities(self) -> dict[str, float]:
        return self.codebook.answer_probabilities(self.techniques) if self.techniques else {}

    @cached_property
    def path(self) -> list[Answer]:
        """The answers so far, carried on to the technique ranked first."""
        return self.codebook.path(self.ranking[0][0] if self.ranking else self.reached)

    @cached_property
    def focus(self) -> str:
        """The question that the number keys answer: the first open one that the model is unsure of."""
        ahead = self.path[len(self.codebook.path(self.reached)) :]
        if not ahead:
            return self.reached
        if any(answer.question == self.held for answer in ahead):
            return self.held
        return next((answer for answer in ahead if self.probabilities[answer.to] < SURE), ahead[-1]).question

    def answering(self, node: str) -> "Walk":
        """The walk after a person picks an answer. Earlier answers on another branch are dropped."""
        return Walk.of(self.codebook, [*self.given, node], self.techniques)

    def back(self) -> "Walk | None":
        if self.focus == self.codebook.root:
            return None
        question = self.codebook.answers[self.focus].question
        above = self.codebook.lineage(question)
        return Walk(self.codebook, tuple(node for node in self.given if node in above), self.techniques, held=question)

    def answers_to(self, technique: str, *, direct: bool) -> list[dict[str, str]]:
        """Each answer on the path to a technique, with its origin. `direct` says that questions were skipped.

        An answer counts as the model's only where it was the suggested one when its question came up.
        """
        records, walk = [], Walk(self.codebook, (), self.techniques)
        for answer in self.codebook.path(technique):
            if answer.to in self.given:
                origin, walk = Origin.PERSON, walk.answering(answer.to)
            elif not direct and answer in walk.path:
                origin = Origin.MODEL
            else:
                origin = Origin.IMPLIED
            records.append({"question": answer.question, "answer": answer.to, "origin": origin.value})
        return records


@lru_cache(maxsize=1024)
def implied_answers(codebook: Codebook, technique: str) -> list[dict[str, str]]:
    """The answers of a label whose author saw no question, so that agreement does not count them as given."""
    return Walk(codebook).answers_to(technique, direct=True)
