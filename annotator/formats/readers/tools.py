"""The labels in a record of the product's own JSONL, Label Studio, doccano or Prodigy. Its keys tell which."""

import re
from collections.abc import Iterable

from annotator.formats.readers import label_studio, marks, span_lists
from annotator.formats.readers.marks import Record
from annotator.formats.records import Mark, Version
from ml.errors import Refusal

SETTLED = ("gold", "submitted")
BOOKKEEPING = {  # would show as metadata who labelled an article, and how
    *("accept", "annotation_id", "annotations", "annotator", "annotators", "answer", "comments", "Comments"),
    *("completions", "gold", "lead_time", "predictions", "spans", "tokens"),
}
PRODIGYS_KEYS = ("_input_hash", "_session_id", "_view_id")
SPAN_VIEWS = ("ner_manual", "spans_manual", "relations")  # Prodigy's screens on which a person marks all spans
NOT_ALL_SPANS = "its answers are on whole texts or on single spans, so those articles came in unlabelled"


def turned_down(record: Record) -> str:
    """Prodigy's answer, where it is not "accept"."""
    answer = record.get("answer")
    is_prodigys = any(key in record for key in ("spans", *PRODIGYS_KEYS))
    return str(answer) if is_prodigys and answer in ("reject", "ignore") else ""


def answers_another_question(record: Record) -> bool:
    """Whether Prodigy asked for a choice, or for a yes or no. Then "accept" does not say that no span is missing."""
    if record.get("answer") != "accept":
        return False
    view = record.get("view_id") if record.get("_view_id") == "review" else record.get("_view_id")
    if view not in (None, "", "blocks"):
        return view not in SPAN_VIEWS
    asks_more = view == "blocks" or any(key in record for key in ("label", "options", "accept", "user_input"))
    return asks_more and not ("tokens" in record or record.get("spans"))


def is_own_jsonl(record: Record) -> bool:
    return "annotators" in record and "gold" in record


def read_labels(record: Record, text: str, file_stem: str) -> tuple[list[Version], Record]:
    """The versions of a text, and what is left of the record."""
    tasks = record.get("annotations") or record.get("completions")
    lists: dict[str, list[Record]] = {}
    if isinstance(tasks, list) and any(isinstance(task, dict) and "result" in task for task in tasks):
        versions = _with_status(label_studio.read_task(marks.objects(tasks), text), record)
    elif is_own_jsonl(record):
        versions = _with_status(_own_export(record, text), record)
    elif answers_another_question(record) or ("_input_hash" in record and "answer" not in record):
        versions = []  # Prodigy's input has a model's or a pattern's spans
    else:
        lists = span_lists.find(record)
        versions = _listed(record, lists, text, file_stem)
    if not (versions or tasks or any(key in record for key in ("spans", *PRODIGYS_KEYS))):
        return [], record
    return versions, {name: value for name, value in record.items() if name not in lists and name not in BOOKKEEPING}


def _listed(record: Record, lists: dict[str, list[Record]], text: str, file_stem: str) -> list[Version]:
    if label_studio.is_row(record):
        return [label_studio.read_row(record, lists.values(), text)]
    author = marks.person(record.get("_annotator_id") or record.get("_session_id") or record.get("annotator"))
    if not lists:
        span_lists.refuse_row_for_each_label(record)
        # An empty list alone may mean "not looked at yet", which must not pass for "no propaganda".
        is_settled = record.get("status") in SETTLED or record.get("gold") is True
        is_done = record.get("answer") == "accept" or (record.get("spans") == [] and is_settled)
        is_done |= "paragraph_id" in record and record.get("labels") == []  # ArPro lists every paragraph that was read
        return [Version(author, [])] if is_done and "label" not in record else []
    (key, spans), *others = lists.items()
    if others:
        names = f"“{key[:40]}” and “{others[0][0][:40]}”"
        raise Refusal(f"it has labels under both {names}; keep one, or give each person’s a line of its own")
    is_triples = isinstance(record[key], list) and isinstance(record[key][0], list)
    if "start_offset" in spans[0] or (is_triples and key.lower() in ("label", "labels")):  # "entities" are spaCy's
        # doccano writes a file for each person, or "all" for shared work. Browsers number a second download.
        person = re.sub(r" ?\(\d+\)$", "", file_stem)
        return _by_author(marks.in_any_counting(spans, text), author or ("" if person == "all" else person))
    is_defined = key == "spans" and "labels" not in spans[0]
    found = marks.in_code_points(spans, text) if is_defined else marks.in_any_counting(spans, text)
    return [Version("", found, is_gold=True)] if record.get("status") == "gold" else _by_author(found, author)


def _own_export(record: Record, text: str) -> list[Version]:
    spans = marks.objects(record.get("spans") or [])
    golden, others = ([span for span in spans if bool(span.get("gold")) == wanted] for wanted in (True, False))
    people = [marks.person(name) for name in marks.listed(record["annotators"] or [])]
    versions = _by_author(marks.in_code_points(others, text), "", people)
    if record["gold"] or golden:
        versions.append(Version("", marks.in_code_points(golden, text), is_gold=True))
    return versions


def _with_status(versions: list[Version], record: Record) -> list[Version]:
    """Mark as unsettled the people's versions that did not settle their article in the exporting project."""
    data = record.get("data")
    status = data.get("status") if isinstance(data, dict) else record.get("status")
    for version in versions:
        version.is_unsettled = not version.is_gold and status in ("awaiting", "disputed", "gold")
    return versions


def _by_author(found: Iterable[Mark], default: str, others: Iterable[str] = ()) -> list[Version]:
    versions = {name: Version(name, []) for name in others}
    for mark in found:
        author = mark.maker or default
        versions.setdefault(author, Version(author, [])).marks.append(mark)
    return list(versions.values())
