"""What differs between two states of a codebook, in words for the people who label by it."""

from collections.abc import Iterator
from typing import NamedTuple

from ml.codebooks.codebook import Codebook
from ml.codebooks.edits import Draft


class Difference(NamedTuple):
    node: str  # the technique or question that it is about. Empty for the codebook as a whole
    sentence: str
    before: str = ""  # the old and the new wording, where one changed
    after: str = ""


def differences(before: Codebook, after: Codebook) -> list[Difference]:
    if not before.known.keys() <= after.known.keys():
        return [Difference("", f"The codebook “{before.name}” was replaced by “{after.name}”.")]
    return [*_of_whole(before, after), *_of_techniques(before, after), *_of_tree(before, after)]


def _reworded(node: str, what: str, old: object, new: object, **names: str) -> Iterator[Difference]:
    """A difference for each of the named fields. A name is given with the words for it."""
    for name, words in names.items():
        was, now = getattr(old, name), getattr(new, name)
        if isinstance(was, tuple) and was != now:
            was, now = ("\n".join(item for item in a if item not in b) for a, b in ((was, now), (now, was)))
            yield Difference(node, f"The {words} of {what} changed.", was, now)
        elif was != now:
            yield Difference(node, f"The {words} of {what} changed.", *(("", "") if name == "hue" else (was, now)))


def _of_whole(before: Codebook, after: Codebook) -> Iterator[Difference]:
    names = {"name": "name", "summary": "summary", "credit": "credit", "instructions": "instructions"}
    return _reworded("", "the codebook", before, after, **names)


def _of_techniques(before: Codebook, after: Codebook) -> Iterator[Difference]:
    ended = [after.known[id] for id in before.techniques if id not in after.techniques]
    for technique in ended:
        *others, last = [f"“{after.known[id].name}”" for id in technique.successors] or [""]
        fate = f"split into {', '.join(others)} and {last}" if others else f"merged into {last}" if last else "retired"
        yield Difference(technique.id, f"“{technique.name}” was {fate}.")
    parts = {id for technique in ended for id in technique.successors}
    for technique in (technique for technique in after.written_techniques if not technique.retired):
        id, name = technique.id, f"“{technique.name}”"
        if id not in before.known:
            if id not in parts:
                yield Difference(id, f"{name} was added.", after=technique.definition)
            continue
        old = next(one for one in before.written_techniques if one.id == id)
        if old.retired:
            yield Difference(id, f"{name} was brought back.")
        if old.name != technique.name:
            yield Difference(id, f"“{old.name}” was renamed {name}.")
        else:
            yield from _reworded(id, name, old, technique, aliases="other names")
        names = {"tag": "short name", "key": "key", "definition": "definition", "examples": "examples"}
        yield from _reworded(id, name, old, technique, **names)


def _of_tree(before: Codebook, after: Codebook) -> Iterator[Difference]:
    old, new = Draft(before), Draft(after)
    for id, question in old.questions.items():
        if id not in new.questions:
            yield Difference(id, f"The question “{question.text}” was removed.")
    for id, question in new.questions.items():
        what = f"the question “{question.text}”"
        if id not in old.questions:
            yield Difference(id, f"The question “{question.text}” was added.")
            continue
        yield from _reworded(id, what, old.questions[id], question, text="wording", topic="heading")
        was, now = ([answer.to for answer in draft.under(id)] for draft in (old, new))
        if [node for node in was if node in now] != [node for node in now if node in was]:
            yield Difference(id, f"The answers to {what} are in a new order.")
    for node, answer in new.answers.items():
        if node in old.answers:
            name = after.known[node].name if node in after.known else after.questions[node].text
            if answer.question != old.answers[node].question:
                yield Difference(node, f"“{name}” was moved under “{after.questions[answer.question].text}”")
            names = {"text": "wording", "definition": "explanation", "examples": "examples", "hue": "colour"}
            yield from _reworded(node, f"the answer that leads to “{name}”", old.answers[node], answer, **names)
