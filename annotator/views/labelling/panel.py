"""What the tree panel shows for one span, and the request behind each of its buttons."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any
from urllib.parse import urlencode

from django.utils.functional import cached_property

from annotator.models import Annotation, Suggestion
from annotator.services.labelling.suggestions import Waiting
from annotator.services.labelling.walk import SURE, Walk
from ml.codebooks.codebook import EXITS, Answer, Codebook, Question
from ml.text.documents import Span

BEST = 3


@lru_cache(maxsize=4096, typed=True)
def _field(name: str, value: object) -> str:
    return urlencode({name: value}, doseq=True)


def query(**fields: Any) -> str:
    """A query string of the fields that are not empty. An offset of 0 is kept."""
    return "&".join(_field(k, v) for k, v in fields.items() if v not in (None, "", ()) and v is not False)


@dataclass(frozen=True)
class Option:
    answer: Answer
    key: str  # its number. Past nine, the key of the technique that it leads to, if that has one
    probability: float | None
    on_path: bool
    given: bool
    get: str  # where the answer leads to another question
    post: str  # where it leads to a technique


@dataclass(frozen=True)
class Step:
    question: Question
    options: list[Option]
    has_focus: bool
    is_unsure: bool


class Panel:
    def __init__(
        self,
        codebook: Codebook,
        span: Span,
        rows: Sequence[Annotation],
        advice: Suggestion | Waiting | None,
        state: Mapping[str, Any],
    ) -> None:
        """`rows` are the span's annotations, of which a proposal has none. `state` is from a PanelForm."""
        self.codebook, self.span = codebook, span
        self.is_proposal = not rows
        self.suggestion = suggestion = advice if isinstance(advice, Suggestion) else None
        self.is_early = isinstance(advice, Waiting) and not advice.is_final
        self._label_ids = {row.technique: row.pk for row in rows if row.technique}
        self.labels = list(self._label_ids)
        self.exit = EXITS.get(rows[0].kind) if rows else None
        self.is_decided = any(row.kind != Annotation.Kind.OPEN for row in rows)
        self.is_walking = not self.is_decided or bool(state.get("walking"))
        if self.is_walking:
            self.replaces = state.get("replaces", "")
        else:  # a new answer changes an only label; with several, it adds one
            self.replaces = self.labels[0] if len(self.labels) == 1 else ""

        # Someone who began without a suggestion may be typing ahead, so one that arrives skips nothing.
        self.stepwise = bool(state.get("stepwise"))
        given = [node for node in state.get("given", ()) if node in self.codebook.questions] if self.is_walking else []
        held = given[-1] if given and self.stepwise else state.get("held", "")
        self.walk = Walk.of(codebook, given, suggestion.under(codebook) if suggestion else None, held)

    def _get(self, walk: Walk, *, stepwise: bool = False) -> str:
        return query(
            **self.span._asdict(),
            given=walk.given,
            held=walk.held,
            walking=self.is_decided,
            replaces=self.replaces,
            stepwise=stepwise,
        )

    def _post(self, decision: str, walk: Walk, *, direct: bool = False) -> str:
        return query(
            action="label",
            **self.span._asdict(),
            decision=decision,
            given=walk.given,
            direct=direct,
            replaces=self.replaces,
            proposed=self.is_proposal,
            early=self.is_early,
            suggestion=self.suggestion and self.suggestion.pk,
        )

    @property
    def here(self) -> str:
        return self._get(self.walk, stepwise=self.stepwise) if self.is_walking else self.at_rest

    @cached_property
    def at_rest(self) -> str:
        return query(**self.span._asdict())

    @cached_property
    def back(self) -> str:
        earlier = self.walk.back()
        return self._get(earlier, stepwise=self.stepwise and earlier.reached == earlier.held) if earlier else ""

    @cached_property
    def steps(self) -> list[Step]:
        path = self.walk.path if self.is_walking else self.codebook.path(self.labels[0]) if self.labels else []
        questions = [answer.question for answer in path]
        if self.is_walking and self.walk.focus not in questions:
            questions.append(self.walk.focus)
        return [self._step(self.codebook.questions[id], path) for id in questions]

    def _step(self, question: Question, path: list[Answer]) -> Step:
        options = []
        for number, answer in enumerate(question.answers, 1):
            onward, ends = self.walk.answering(answer.to), answer.to in self.codebook.techniques
            option = Option(
                answer=answer,
                key=str(number) if number < 10 else self.codebook.technique(answer.to).key,
                probability=self.walk.probabilities.get(answer.to),
                on_path=answer in path,
                given=answer.to in self.walk.given,
                get=""
                if ends
                else self._get(Walk(self.codebook, onward.given), stepwise=self.stepwise or not self.suggestion),
                post=self._post(answer.to, onward) if ends else "",
            )
            options.append(option)
        is_unsure = any(o.on_path and o.probability is not None and o.probability < SURE for o in options)
        return Step(question, options, self.is_walking and question.id == self.walk.focus, is_unsure)

    @cached_property
    def focus(self) -> Step | None:
        return next((step for step in self.steps if step.has_focus), None)

    @cached_property
    def best(self) -> list[tuple[str, float, str]]:
        """The likeliest techniques, each with its probability and request. All but the first skip the questions."""
        ranking = enumerate(self.walk.ranking[:BEST])
        return [(technique, p, self._post(technique, self.walk, direct=rank > 0)) for rank, (technique, p) in ranking]

    @property
    def is_innocent(self) -> bool:
        """Whether to suggest “No technique here”. A person who has answered a question thinks otherwise."""
        return bool(self.suggestion and self.suggestion.is_innocent and not self.walk.given and not self.labels)

    @property
    def exits(self) -> list[tuple[object, str]]:
        return [(exit, self._post(id, self.walk)) for id, exit in EXITS.items()]

    @property
    def reject(self) -> str:
        return self._post(Annotation.Kind.NONE, Walk(self.codebook))

    @property
    def direct(self) -> str:
        """The request that a technique's shortcut key sends, once the page has added the decision."""
        return self._post("", self.walk, direct=True)

    @property
    def label_actions(self) -> list[tuple[str, int, str, str]]:
        """Each of the span's techniques, with its label's id and the requests that change it and remove it."""
        span = self.span._asdict()
        return [
            (t, pk, query(**span, walking=True, replaces=t), query(action="delete", **span, replaces=t))
            for t, pk in self._label_ids.items()
        ]
