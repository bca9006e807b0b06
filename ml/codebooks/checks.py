"""What makes a codebook sound. Each refusal names the place and the cause."""

from collections import Counter
from graphlib import CycleError, TopologicalSorter

import regex

from ml.codebooks.codebook import EXITS, Codebook
from ml.errors import Refusal
from ml.text.stored_text import fold

MOST_TECHNIQUES = MOST_QUESTIONS = 100
MOST_RETIRED = 500
DEEPEST = 12  # questions on the way to one technique

ID = regex.compile(r"[\p{L}\p{N}][\w,.-]*")  # so that it is safe in a file's column, a spreadsheet and an address
# Forms and figures put these words, and a reviewer's "as-12", where they put an id.
RESERVED_IDS = regex.compile(r"none|unjudgeable|open|label|all|spans|techniques|leave-out|widest|narrowest|as-\d+")
RESERVED_KEYS = {
    **dict.fromkeys("123456789", "answers a question"),
    **dict.fromkeys("ghjk", "moves a span’s edge"),
    **dict.fromkeys("[],.", "goes to another span"),
    **{exit.key: f"means “{exit.name}”" for exit in EXITS.values()},
    "m": "writes a comment",
    "q": "flags a span as unsure",
    "t": "labels the repeats",
    "v": "shows the precedents",
    "+": "adds a technique",
    **dict.fromkeys("<>", "chooses the edges in a review"),
    "/": "finds a technique by its name",
    "?": "lists the keys",
}


def check(codebook: Codebook) -> None:
    _check_sizes(codebook)
    _check_ids(codebook)
    _check_tree(codebook)
    _check_retired(codebook)
    _check_names_and_keys(codebook)


def _check_sizes(codebook: Codebook) -> None:
    retired = sum(technique.retired for technique in codebook.written_techniques)
    for count, least, most, what in (
        (len(codebook.written_techniques) - retired, 1, MOST_TECHNIQUES, "techniques"),
        (len(codebook.written_questions), 1, MOST_QUESTIONS, "questions"),
        (retired, 0, MOST_RETIRED, "retired techniques"),
    ):
        if not least <= count <= most:
            raise Refusal(f"A codebook has from {least} to {most} {what}, and this one would have {count:,}.")


def _check_ids(codebook: Codebook) -> None:
    ids = [*(question.id for question in codebook.written_questions), *(t.id for t in codebook.written_techniques)]
    for id, count in Counter(ids).items():
        if count > 1:
            raise Refusal(f"The id “{id}” is used {count} times. Each question and technique needs its own.")
        if not ID.fullmatch(id):
            raise Refusal(f"The id “{id}” must start with a letter or digit, and have only those and _ - , . after it.")
        if RESERVED_IDS.fullmatch(id):
            raise Refusal(f"The id “{id}” is reserved. Choose another.")


def _place(codebook: Codebook, node: str) -> str:
    question = codebook.questions.get(node)
    return f"the question “{question.text}”" if question else f"the technique “{codebook.technique(node).name}”"


def _check_tree(codebook: Codebook) -> None:
    leading_to: dict[str, list[str]] = {node: [] for node in (*codebook.questions, *codebook.techniques)}
    for question in codebook.questions.values():
        place = f"The question “{question.text}”"
        if not question.answers:
            raise Refusal(f"{place} has no answer.")
        for number, answer in enumerate(question.answers, 1):
            if answer.to not in leading_to:
                what = "retired" if answer.to in codebook.known else "neither a question nor a technique"
                raise Refusal(f"{place}: answer {number} leads to “{answer.to}”, which is {what}.")
            if not answer.text:
                raise Refusal(f"{place}: answer {number} has no text.")
            leading_to[answer.to].append(question.id)
    if cycle := _cycle(leading_to):
        names = " → ".join(f"“{codebook.questions[node].text}”" for node in cycle)
        raise Refusal(f"The questions go round in a cycle: {names}.")
    for node, questions in leading_to.items():
        if len(questions) > 1:
            places = " and in ".join(_place(codebook, question) for question in questions[:2])
            raise Refusal(f"Two answers lead to {_place(codebook, node)}: in {places}. Only one may.")
        if not questions and node != codebook.root:
            raise Refusal(f"No answer leads to {_place(codebook, node)}, so it cannot be reached.")
    for technique in codebook.techniques:
        if (depth := len(codebook.path(technique))) > DEEPEST:
            raise Refusal(f"It takes {depth} questions to reach {_place(codebook, technique)}. The most is {DEEPEST}.")


def _cycle(predecessors: dict[str, list[str]]) -> list[str]:
    try:
        TopologicalSorter(predecessors).prepare()
    except CycleError as error:
        return list(error.args[1])
    return []


def _check_retired(codebook: Codebook) -> None:
    for technique in codebook.known.values():
        place = f"The technique “{technique.name}”"
        if technique.successors and not technique.retired:
            raise Refusal(f"{place} has successors, but is not retired.")
        if unknown := [id for id in technique.successors if id not in codebook.known]:
            raise Refusal(f"{place} has the successor “{unknown[0]}”, which is not a technique.")
    if cycle := _cycle({id: list(technique.successors) for id, technique in codebook.known.items()}):
        raise Refusal(f"The successors of {_place(codebook, cycle[0])} go round in a cycle.")


def _check_names_and_keys(codebook: Codebook) -> None:
    by_name: dict[str, str] = {}
    by_key: dict[str, str] = {}
    for technique in codebook.techniques.values():
        name, key = technique.name, technique.key
        if not fold(name):
            raise Refusal(f"The technique “{name}” needs a letter or a digit in its name.")
        if fold(name) in by_name:
            raise Refusal(f"Two techniques would be called “{by_name[fold(name)]}”. Give each its own name.")
        if key in by_key:
            raise Refusal(f"The key {key} is used twice: for “{by_key[key]}” and for “{name}”.")
        if key in RESERVED_KEYS:
            raise Refusal(f"The key {key} of “{name}” is reserved: it {RESERVED_KEYS[key]}.")
        if key and not ("!" <= key <= "~" and key == key.lower()):
            raise Refusal(f"The key of “{name}” must be a small Latin letter, 0 or a punctuation mark.")
        by_name[fold(name)] = name
        if key:
            by_key[key] = name
