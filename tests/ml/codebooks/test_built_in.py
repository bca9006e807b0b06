"""The codebooks that ship, their starter passages, and the mappings between them."""

import json
import os
import tomllib
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pytest

from ml.codebooks.files import BUILT_IN, FOLDER, built_in, from_toml, to_toml
from ml.codebooks.mapping import mapping
from ml.codebooks.starter import MARK, starter_documents

GROUPS = {
    "Attack on reputation": "Name_Calling-Labeling Guilt_by_Association Doubt Appeal_to_Hypocrisy "
    "Questioning_the_Reputation",
    "Justification": "Flag_Waving Appeal_to_Authority Appeal_to_Popularity Appeal_to_Values Appeal_to_Fear-Prejudice",
    "Distraction": "Straw_Man Red_Herring Whataboutism Appeal_to_Pity",
    "Simplification": "Causal_Oversimplification False_Dilemma-No_Choice Consequential_Oversimplification "
    "False_Equivalence",
    "Call": "Slogans Conversation_Killer Appeal_to_Time",
    "Manipulative wording": "Loaded_Language Obfuscation-Vagueness-Confusion Exaggeration-Minimisation Repetition",
}
SLAVIC_ONLY = ("Appeal_to_Pity", "False_Equivalence")

each_codebook = pytest.mark.parametrize("name", BUILT_IN)
each_successor_of_ptc = pytest.mark.parametrize("name", ["semeval-2023", "slavic-2025"])


def test_three_codebooks_ship():
    sizes = {name: len(built_in(name).techniques) for name in BUILT_IN}
    assert sizes == {"ptc": 14, "semeval-2023": 23, "slavic-2025": 25}


@pytest.mark.parametrize(("name", "absent"), [("semeval-2023", SLAVIC_ONLY), ("slavic-2025", ())])
def test_the_first_question_chooses_among_the_six_groups(name, absent):
    codebook = built_in(name)
    answers = codebook.questions[codebook.root].answers
    groups = {answer.text.split(":")[0]: set(codebook.below(answer.to)) for answer in answers}
    assert groups == {group: set(ids.split()) - set(absent) for group, ids in GROUPS.items()}
    assert len({answer.hue for answer in answers}) == 6
    assert max(len(codebook.path(id)) for id in codebook.techniques) == 3


@each_codebook
def test_every_technique_is_complete(name):
    codebook = built_in(name)
    for id, technique in codebook.techniques.items():
        assert all((technique.key, technique.definition, technique.examples, technique.frequency)), id
        assert len(technique.tag) <= 14, id
        assert codebook.hue(id) is not None, id
        assert {codebook.find(spelling) for spelling in (technique.name, *technique.aliases)} == {id}
    assert all(answer.definition and answer.examples for answer in codebook.answers.values())


@each_codebook
def test_questions_and_techniques_are_listed_as_the_tree_is_walked(name):
    codebook = built_in(name)

    def walk(node):
        yield node
        for answer in codebook.questions[node].answers if node in codebook.questions else ():
            yield from walk(answer.to)

    for nodes in (codebook.questions, codebook.techniques):
        assert list(nodes) == [node for node in walk(codebook.root) if node in nodes]


def test_slavic_2025_has_the_words_of_semeval_2023_and_its_own_frequencies():
    semeval, slavic = built_in("semeval-2023"), built_in("slavic-2025")
    for id, technique in semeval.techniques.items():
        assert replace(slavic.techniques[id], frequency=technique.frequency) == technique
    assert {id: answer for id, answer in slavic.answers.items() if id not in SLAVIC_ONLY} == semeval.answers
    assert slavic.frequencies["Doubt"] != semeval.frequencies["Doubt"]


@each_codebook
def test_a_downloaded_file_stands_alone(name):
    assert from_toml(to_toml(built_in(name)).encode()) == built_in(name)


@each_codebook
def test_every_technique_has_starter_passages_of_its_own(name):
    codebook = built_in(name)
    counts = Counter(document.labels[0].technique for document in starter_documents(codebook))
    assert [id for id in codebook.techniques if counts[id] < 20] == []


@each_codebook
def test_each_passage_marks_one_span_of_a_known_technique(name):
    written = tomllib.loads((FOLDER.with_name("passages") / f"{name}.toml").read_text(encoding="utf-8"))
    assert written.keys() <= built_in(name).techniques.keys()
    for texts in written.values():
        assert len(set(texts)) == len(texts)
        assert [text for text in texts if not (MARK.search(text) and text.count("[[") == text.count("]]") == 1)] == []


@each_successor_of_ptc
@pytest.mark.parametrize(
    ("whole", "parts"),
    [
        ("Whataboutism,Straw_Men,Red_Herring", ("Straw_Man", "Red_Herring", "Whataboutism")),
        ("Bandwagon,Reductio_ad_hitlerum", ("Guilt_by_Association", "Appeal_to_Popularity")),
        ("Black-and-White_Fallacy", ("False_Dilemma-No_Choice",)),
        ("Thought-terminating_Cliches", ("Conversation_Killer",)),
        ("Flag-Waving", ("Flag_Waving",)),
        ("Doubt", ("Doubt",)),
    ],
)
def test_techniques_map_to_and_from_ptc(name, whole, parts):
    ptc, other = built_in("ptc"), built_in(name)
    assert mapping(ptc, other).of(whole) == parts
    assert {mapping(other, ptc).of(part) for part in parts} == {(whole,)}


@each_successor_of_ptc
def test_no_label_of_ptc_is_lost_and_none_is_invented(name):
    ptc, other = built_in("ptc"), built_in(name)
    assert all(mapping(ptc, other).of(id) for id in ptc.techniques)
    assert mapping(other, ptc).is_complete
    assert mapping(other, ptc).of("Appeal_to_Time") == ()


def test_semeval_2023_maps_to_slavic_2025_by_id():
    semeval, slavic = built_in("semeval-2023"), built_in("slavic-2025")
    assert all(mapping(semeval, slavic).of(id) == (id,) for id in semeval.techniques)
    assert mapping(semeval, slavic).unreached == SLAVIC_ONLY


@pytest.mark.skipif(not os.environ.get("CORPORA_DIR"), reason="CORPORA_DIR is not set")
@pytest.mark.parametrize(
    ("name", "files", "field"),
    [("semeval-2023", "arpro-*.jsonl", "labels"), ("slavic-2025", "slavic-*.jsonl", "spans")],
)
def test_the_corpora_name_exactly_the_codebooks_techniques(name, files, field):
    lines = (line for path in Path(os.environ["CORPORA_DIR"]).glob(files) for line in path.read_bytes().splitlines())
    names = {label["technique"] for line in lines for label in json.loads(line)[field]}
    assert {built_in(name).find(spelling) for spelling in names} == set(built_in(name).techniques)
