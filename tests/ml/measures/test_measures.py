import pytest

from ml import ptc
from ml.codebooks.files import built_in
from ml.errors import Refusal
from ml.measures import comparison, scoring
from ml.text.documents import Label


def labels(*spans, technique="Doubt"):
    return {"1": [Label(start, end, technique) for start, end in spans]}


def test_si_gives_the_official_scorers_result():
    gold = labels((0, 59), (115, 167), (171, 181), (740, 759))
    predicted = labels((0, 10), (0, 50), (115, 167), (161, 172))
    assert scoring.overlap(gold, predicted, by_technique=False) == pytest.approx(
        (0.964912, 0.486864, 0.647181), abs=1e-6
    )


def test_overlap_of_empty_sides():
    assert scoring.overlap({}, {}, by_technique=False).f1 == 1
    assert scoring.overlap(labels((0, 5)), {}, by_technique=False).f1 == 0


def test_flc_needs_the_same_technique():
    gold, predicted = labels((0, 10)), labels((0, 10), technique="Slogans")
    assert scoring.overlap(gold, predicted, by_technique=False).f1 == 1
    assert scoring.overlap(gold, predicted, by_technique=True).f1 == 0


def test_a_spans_techniques_are_matched_in_the_best_order():
    assert scoring.micro_f1(scoring.match(built_in(), ["Doubt", "Slogans"], ["Slogans", "Doubt"])) == 1
    assert scoring.micro_f1(scoring.match(built_in(), ["Doubt", "Slogans"], ["Slogans", "Slogans"])) == 0.5


def test_tc_refuses_other_spans_than_the_golds():
    with pytest.raises(Refusal, match="0–5 of article 1"):
        scoring.match_files(built_in(), labels((0, 5)), labels((0, 6)))


def test_tree_f1_counts_nodes_from_the_root():
    assert scoring.tree_f1(built_in(), [("Doubt", "Slogans")]) == pytest.approx(4 / 5)
    assert scoring.tree_f1(built_in(), [("Doubt", "Name_Calling,Labeling")]) == pytest.approx(2 * 2 / (5 + 3))


def test_the_majority_answer_on_ptc_dev(ptc_dir):
    pairs = [(label.technique, "Loaded_Language") for d in ptc.read_split(ptc_dir, "dev") for label in d.labels]
    assert (scoring.micro_f1(pairs), scoring.tree_f1(built_in(), pairs)) == pytest.approx((0.306, 0.699), abs=5e-4)


def article(new_right, active_right, labels=10):
    return tuple(
        [("Doubt", "Doubt" if n < right else "Slogans") for n in range(labels)] for right in (new_right, active_right)
    )


@pytest.mark.parametrize(
    ("results", "better"),
    [
        ([article(8, 5), article(7, 5), article(6, 6)] * 4, True),
        ([article(8, 5), article(4, 6)] * 4, False),
        ([article(3, 6)] * 6, False),
        ([article(5, 5)] * 6, False),
        ([article(10, 0)] * 4, False),
        ([article(200, 0, labels=200), *[article(4, 5)] * 7], False),  # one article is no proof
        ([], False),
    ],
)
def test_a_version_is_better_only_beyond_chance(results, better):
    assert comparison.summarise(built_in(), results)["better"] is better


def test_calibration_error_weighs_each_bins_gap_by_its_size():
    assert scoring.calibration_error([(0.75, True)] * 3 + [(0.75, False)]) == 0
    assert scoring.calibration_error([(0.9, False), (0.2, True), (0.2, False)]) == pytest.approx((0.9 + 2 * 0.3) / 3)
