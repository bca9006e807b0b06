from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ml.codebooks.files import built_in
from ml.measures.disputes import fork, kind_of, line_up
from ml.text.documents import Label

LOADED, DOUBT, FLAG = "Loaded_Language", "Doubt", "Flag-Waving"


@pytest.mark.parametrize(
    ("left", "right", "kinds"),
    [
        ([(0, 9, LOADED)], [(0, 9, LOADED)], ["agreed"]),
        ([(0, 9, LOADED)], [(9, 20, LOADED)], ["missed", "missed"]),
        ([(0, 4, LOADED)], [(0, 40, LOADED)], ["edges"]),
        ([(0, 9, LOADED)], [(0, 12, DOUBT)], ["technique"]),
        ([(0, 4, LOADED)], [(0, 40, DOUBT)], ["missed", "missed"]),
        ([(0, 9, LOADED), (0, 9, DOUBT)], [(0, 9, LOADED)], ["missed", "agreed"]),
        ([(0, 9, LOADED)], [(0, 9, DOUBT), (0, 8, LOADED)], ["edges", "missed"]),
    ],
)
def test_how_two_versions_differ(left, right, kinds):
    groups = line_up(built_in(), [Label(*row) for row in left], [Label(*row) for row in right])
    assert [kind_of(group) for group in groups] == kinds


def test_a_technique_is_set_against_its_nearest_in_the_tree():
    doubt, loaded, flag = (Label(0, 9, technique) for technique in (DOUBT, LOADED, FLAG))
    assert line_up(built_in(), [doubt, loaded], [flag]) == [(doubt, None), (loaded, flag)]


labels = st.builds(
    lambda start, length, technique: Label(start, start + length, technique),
    st.integers(0, 30),
    st.integers(1, 12),
    st.sampled_from([LOADED, DOUBT, FLAG]),
)


@given(st.lists(st.sets(labels, max_size=6), min_size=1, max_size=4))
def test_every_label_is_in_one_group_and_a_groups_labels_overlap(versions):
    groups = line_up(built_in(), *versions)
    for index, version in enumerate(versions):
        assert sorted(group[index] for group in groups if group[index]) == sorted(version)
    for group in groups:
        assert all(a.start < b.end and b.start < a.end for a, b in combinations(filter(None, group), 2))
    assert {group[0] for group in groups if kind_of(group) == "agreed"} == set.intersection(*versions)


def test_the_fork_is_the_lowest_question_above_both_techniques():
    assert (
        fork(built_in(), LOADED, FLAG).id,
        fork(built_in(), LOADED, DOUBT).id,
        fork(built_in(), LOADED, FLAG, DOUBT).id,
    ) == (
        "colours",
        "purpose",
        "purpose",
    )
    assert fork(built_in(), DOUBT, DOUBT) is None
    for pair in combinations(built_in().techniques, 2):
        question = fork(built_in(), *pair)
        assert set(pair) <= set(built_in().below(question.id))
        assert not any(set(pair) <= set(built_in().below(answer.to)) for answer in question.answers)
