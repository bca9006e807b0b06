import pytest

from ml.codebooks.files import built_in
from ml.codebooks.starter import starter_documents
from ml.errors import Refusal


def test_the_tree_has_the_papers_shape():
    assert (len(built_in().questions), len(built_in().techniques)) == (7, 14)
    assert set(built_in().below(built_in().root)) == set(built_in().techniques)
    assert [a.to for a in built_in().path("Doubt")] == ["target", "purpose", "pushes", "Doubt"]
    assert [a.to for a in built_in().path("Name_Calling,Labeling")] == ["target", "Name_Calling,Labeling"]


def test_every_answer_is_explained_and_no_key_is_used_twice():
    assert all(answer.definition and answer.examples for answer in built_in().answers.values())
    numbers = [str(n + 1) for n in range(max(len(q.answers) for q in built_in().questions.values()))]
    keys = [item.key for item in (*built_in().techniques.values(), *built_in().exits.values())] + numbers
    assert len(set(keys)) == len(keys)


def test_an_answers_probability_is_the_mass_below_it_given_its_question():
    techniques = dict.fromkeys(built_in().techniques, 0.0) | {
        "Doubt": 0.3,
        "Slogans": 0.1,
        "Name_Calling,Labeling": 0.6,
    }
    answers = built_in().answer_probabilities(techniques)
    assert [answers[to] for to in ("target", "purpose", "pushes", "Doubt")] == pytest.approx([1, 0.4, 1, 0.75])
    assert answers["simplifies"] == 0.5  # no mass below its question


@pytest.mark.parametrize(
    ("name", "id"),
    [
        ("loaded language", "Loaded_Language"),
        ("Exaggeration/Minimization", "Exaggeration,Minimisation"),
        ("STRAW MAN", "Whataboutism,Straw_Men,Red_Herring"),
    ],
)
def test_names_match_loosely(name, id):
    assert built_in().identify(name) == id


def test_an_unknown_name_is_quoted():
    with pytest.raises(Refusal, match="Lodaed"):
        built_in().identify("Lodaed")


def test_the_starter_has_examples_of_every_technique():
    techniques = [document.labels[0].technique for document in starter_documents(built_in())]
    assert min(techniques.count(technique) for technique in built_in().techniques) >= 15
