"""Taking back one change of a codebook, and keeping the changes that came after it."""

from collections.abc import Sequence
from dataclasses import fields, replace
from typing import Any, TypeVar

from ml.codebooks.codebook import Answer, Codebook, Question, Technique
from ml.codebooks.edits import Draft
from ml.errors import Refusal

Part = TypeVar("Part", Codebook, Technique, Question, Answer)
LATER_FIRST = "Undo the later change first."


def undo(before: Codebook, after: Codebook, now: Codebook) -> Codebook:
    """The codebook `now`, without the change that led from `before` to `after`.

    A technique that the change added is retired, since it may have labels. One that came of a split is merged back.
    """
    old, new, draft = Draft(before), Draft(after), Draft(now)
    draft.codebook = _reverted(before, after, now, "The codebook’s description")
    for id, technique in new.techniques.items():
        if id in old.techniques and id in draft.techniques:
            place = f"“{draft.techniques[id].name}”"
            draft.techniques[id] = _reverted(old.techniques[id], technique, draft.techniques[id], place)
    for id, question in old.questions.items():
        if id not in new.questions:
            draft.questions.setdefault(id, question)
        elif id in draft.questions:
            draft.questions[id] = _reverted(question, new.questions[id], draft.questions[id], f"“{question.text}”")
    _revert_answers(old, new, draft)
    for id in new.techniques.keys() - old.techniques.keys():
        origin = [t.id for t in new.techniques.values() if id in t.successors]
        if id in now.techniques:
            draft.retire(id, origin)
        elif origin:
            raise Refusal(f"“{now.technique(id).name}” has been merged, split or retired since. {LATER_FIRST}")
    for id in [id for id in new.questions if id not in old.questions and id in draft.questions]:
        draft.dissolve(id)
    _give_up_taken_keys(draft, now)
    try:
        return draft.finish()
    except Refusal as refusal:
        raise Refusal(f"Without that change, the codebook would be broken. {refusal} {LATER_FIRST}") from None


def _reverted(before: Part, after: Part, now: Part, place: str) -> Part:
    """`now`, with each field that the change set as it was before. Of a list, only the change's own items go back."""
    restored: dict[str, Any] = {}
    for name in (field.name for field in fields(now) if not field.name.startswith("written_")):
        was, became, current = getattr(before, name), getattr(after, name), getattr(now, name)
        if was == became:
            continue
        if current in (was, became):
            restored[name] = was
        elif name in ("examples", "aliases"):
            restored[name] = _reverted_list(was, became, current)
        elif name == "frequency":
            restored[name] = max(current + was - became, 0)
        else:
            raise Refusal(f"{place} has been changed again since. {LATER_FIRST}")
    return replace(now, **restored)


def _reverted_list(was: Sequence[str], became: Sequence[str], now: Sequence[str]) -> tuple[str, ...]:
    kept = [item for item in now if item in was or item not in became]
    return tuple(dict.fromkeys([*kept, *(item for item in was if item not in became)]))


def _revert_answers(old: Draft, new: Draft, draft: Draft) -> None:
    """Put each answer back that the change removed, moved or reworded, and drop those to techniques that it revived."""
    for node, answer in old.answers.items():
        if node not in new.answers:
            _put_back(answer, old, draft)
        elif node in draft.answers:
            place = f"The answer “{draft.codebook.answers[node].text}”"
            reverted = _reverted(answer, new.answers[node], draft.answers[node], place)
            if reverted.question != draft.answers[node].question or _rank(old, new, node) != _rank(new, old, node):
                _put_back(reverted, old, draft)
            else:
                draft.answers[node] = reverted
    for id, technique in draft.techniques.items():
        if technique.retired:
            draft.answers.pop(id, None)


def _put_back(answer: Answer, old: Draft, draft: Draft) -> None:
    """Put an answer after the nearest of the siblings that it once followed."""
    siblings = [one.to for one in draft.under(answer.question) if one.to != answer.to]
    earlier = [one.to for one in old.under(old.answers[answer.to].question)[: old.position(answer.to)]]
    draft.put(answer, next((siblings.index(node) + 1 for node in reversed(earlier) if node in siblings), 0))


def _rank(draft: Draft, other: Draft, node: str) -> int:
    """An answer's position among those siblings that it has in both drafts."""
    ours, theirs = ([answer.to for answer in one.under(one.answers[node].question)] for one in (draft, other))
    return [sibling for sibling in ours if sibling in theirs].index(node)


def _give_up_taken_keys(draft: Draft, now: Codebook) -> None:
    """A technique that comes back does without its key, if another has got that meanwhile."""
    live = [technique for technique in draft.techniques.values() if not technique.retired]
    taken = {technique.key for technique in live if technique.id in now.techniques}
    for technique in live:
        if technique.id not in now.techniques and technique.key in taken:
            draft.techniques[technique.id] = replace(technique, key="")
