from dataclasses import replace
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ml import neural, proposals
from ml.codebooks.files import built_in
from ml.neural import finder
from ml.recipes import load_recipe
from ml.text.documents import Span
from ml.text.windows import Tokens
from tests import corpus

TRAIN = [corpus.document(n) for n in range(8)]


def test_it_proposes_spans_with_a_confidence_and_a_technique(tmp_path):
    neural.save(neural.train(load_recipe("quick"), built_in(), TRAIN), tmp_path / "model")
    model, unseen = neural.load(tmp_path / "model"), corpus.document(99)
    found = model.propose(unseen.text)
    assert tuple(proposal.label for proposal in found) == unseen.labels
    assert all(0.5 < proposal.confidence <= 1 for proposal in found)
    assert model.manifest.no_finder == ""


def test_with_too_little_data_it_proposes_nothing_and_says_why(starter_model):
    for model, had in [
        (starter_model, "it has learned from none"),
        (neural.train(load_recipe("quick"), built_in(), TRAIN[:2]), "it had 12 in 2 articles"),
    ]:
        assert model.propose(TRAIN[0].text) == []
        assert had in model.manifest.no_finder


def test_no_technique_trains_as_a_negative_and_cannot_be_judged_as_nothing(starter_model):
    document = replace(TRAIN[0], negatives=(Span(0, 7),), unjudged=(Span(8, 14),))
    (example,) = finder._examples(starter_model.classifier.encoder, starter_model.codebook, document)
    assert example.weights[:3].tolist() == [finder.REJECTED_WEIGHT, 0, 1]
    assert example.targets[:, 0][:3].tolist() == [0, 0, 0]


@given(st.lists(st.tuples(st.sampled_from("ab é🔥.,\n"), st.floats(0, 1)), min_size=1, max_size=60))
def test_proposals_are_whole_words_in_one_line_and_never_overlap(characters):
    text, chances = "".join(c for c, _ in characters), [chance for _, chance in characters]
    tokens = Tokens([0] * len(text), list(range(len(text))), list(range(1, len(text) + 1)))
    spans = [span for span, _ in proposals.decode(text, tokens, chances)]
    assert all(a.end <= b.start for a, b in pairwise(spans))
    for start, end in spans:
        assert text[start:end] == text[start:end].strip(proposals.LOOSE) != ""
        assert "\n" not in text[start:end]
        assert not any(0 < edge < len(text) and text[edge - 1 : edge + 1].isalnum() for edge in (start, end))


@pytest.mark.parametrize(("gap", "spans"), [(1, [(0, 3), (8, 11)]), (5, [(0, 11)])])
def test_short_gaps_are_bridged(gap, spans):
    tokens = Tokens([0] * 11, list(range(11)), list(range(1, 12)))
    found = proposals.decode("one two six", tokens, [1] * 3 + [0] * 5 + [1] * 3, gap=gap)
    assert [span for span, _ in found] == spans


def test_a_proposal_does_not_stop_in_the_middle_of_a_phrase():
    text = "a day at the sea, then"
    tokens = Tokens([0] * len(text), list(range(len(text))), list(range(1, len(text) + 1)))
    assert proposals.decode(text, tokens, [0.9] * 8 + [0] * 14) == [((0, len("a day at the sea")), 0.9)]
