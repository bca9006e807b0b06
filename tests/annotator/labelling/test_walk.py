import pytest

from annotator.services.labelling.walk import Walk
from ml.codebooks.files import built_in

NOTHING = dict.fromkeys(built_in().techniques, 0.0)
# Sure of the first two questions, torn at the third.
TORN = NOTHING | {"Loaded_Language": 0.5, "Doubt": 0.3, "Slogans": 0.1, "Name_Calling,Labeling": 0.1}


def origins(walk, technique, direct=False):
    return [answer["origin"] for answer in walk.answers_to(technique, direct=direct)]


def test_unaided_it_goes_one_question_at_a_time_and_back():
    walk = Walk(built_in()).answering("target").answering("purpose")
    assert (Walk(built_in()).focus, walk.focus, walk.back().focus, walk.back().back().focus) == (
        "argues",
        "purpose",
        "target",
        "argues",
    )
    assert Walk(built_in()).back() is None


def test_the_focus_is_on_the_first_unsure_question():
    walk = Walk(built_in(), techniques=TORN)
    assert (walk.focus, walk.path[-1].to) == ("purpose", "Loaded_Language")
    assert Walk(built_in(), techniques=NOTHING | {"Doubt": 1.0}).focus == "pushes"


def test_a_departure_ranks_what_lies_below_it_again():
    walk = Walk(built_in(), techniques=TORN).answering("pushes")
    assert walk.ranking[:2] == [("Doubt", pytest.approx(0.75)), ("Slogans", pytest.approx(0.25))]
    assert (walk.focus, walk.path[-1].to) == ("pushes", "Doubt")


def test_the_way_back_passes_through_questions_that_the_model_was_sure_of():
    walk = Walk(built_in(), techniques=TORN).answering("pushes").back()
    assert (walk.given, walk.focus, walk.back().focus, walk.back().back().focus) == ((), "purpose", "target", "argues")


def test_an_answer_on_another_branch_drops_the_old_ones():
    assert Walk(built_in()).answering("target").answering("purpose").answering("relevance").given == ("relevance",)


def test_each_answer_has_its_origin():
    aided = Walk(built_in(), techniques=TORN)
    assert origins(aided, "Loaded_Language") == ["model"] * 4
    assert origins(aided.answering("pushes"), "Doubt") == ["model", "model", "person", "model"]
    assert origins(aided.answering("pushes").answering("Slogans"), "Slogans") == ["model", "model", "person", "person"]
    assert origins(aided, "Loaded_Language", direct=True) == ["implied"] * 4
    assert origins(Walk(built_in()).answering("target"), "Doubt", direct=True) == [
        "person",
        "implied",
        "implied",
        "implied",
    ]
