import pytest
import torch

from ml.codebooks import edits
from ml.codebooks.differences import differences
from ml.codebooks.files import built_in, from_data, from_toml, to_toml
from ml.codebooks.mapping import mapping
from ml.codebooks.undoing import undo
from ml.errors import Refusal
from ml.neural.heads import Heads, targets_of
from ml.recipes import load_recipe

PTC = built_in()
PARTS = [{"name": "Doubt of people"}, {"name": "Doubt of facts"}]
CHANGES = {
    "rename": lambda book: edits.describe_technique(book, "Doubt", name="Suspicion"),
    "reword": lambda book: edits.describe_question(book, "pushes", text="How does it push?"),
    "colour": lambda book: edits.describe_answer(book, "colours", hue=120),
    "example": lambda book: edits.add_example(book, "Slogans", "They sang [[Hands off!]] all day."),
    "move": lambda book: edits.move(book, "pushes", "argues", 1),
    "reorder": lambda book: edits.move(book, "Slogans", "pushes", 0),
    "group": lambda book: edits.add_question(book, "Said how?", "By wording", ["Repetition", "Slogans"]),
    "ungroup": lambda book: edits.remove_question(book, "colours"),
    "merge": lambda book: edits.merge(book, "Slogans", "Repetition"),
    "retire": lambda book: edits.retire(book, "Doubt"),
    "add": lambda book: edits.add_technique(book, "pushes", "Pity"),
    "split": lambda book: edits.split(book, "Doubt", PARTS),
}


@pytest.mark.parametrize("name", CHANGES)
def test_a_change_is_told_and_can_be_undone_after_a_later_one(name):
    def later(book):
        return edits.describe_technique(book, "Flag-Waving", definition="Later.")

    after = CHANGES[name](PTC)
    assert from_toml(to_toml(after).encode()) == after
    assert differences(PTC, after)
    undone = undo(PTC, after, later(after))
    assert (undone.techniques, undone.questions) == (later(PTC).techniques, PTC.questions | later(PTC).questions)
    assert undo(later(after), undone, undone).questions == later(after).questions


def test_a_change_that_a_later_one_builds_on_is_not_undone():
    first = edits.describe_technique(PTC, "Doubt", name="Suspicion")
    with pytest.raises(Refusal, match="“Mistrust” has been changed again"):
        undo(PTC, first, edits.describe_technique(first, "Doubt", name="Mistrust"))


def test_files_may_use_a_techniques_old_name_or_a_merged_one():
    book = edits.describe_technique(PTC, "Doubt", name="Suspicion")
    book = edits.merge(edits.describe_technique(book, "Doubt", name="Mistrust"), "Slogans", "Doubt")
    assert {book.find(name) for name in ("suspicion", "Mistrust", "Doubt", "Slogans", "slogan")} == {"Doubt"}


def test_a_pasted_list_makes_a_flat_codebook():
    book = edits.from_names("- Loaded language\n\n2. Брехня\n=SUM(A1)\nNone\n" + "\n".join(f"T {n}" for n in range(96)))
    assert list(book.techniques)[:4] == ["Loaded_language", "Брехня", "SUM_A1", "None"]
    assert (len(book.questions), len(book.techniques)) == (1, 100)
    assert mapping(PTC, book).of("Loaded_Language") == ("Loaded_language",)
    assert not mapping(PTC, book).fits
    with pytest.raises(Refusal, match="100 techniques"):
        edits.add_names(book, ["One more"])


def broken(change):
    data = PTC.as_data()
    change(data["questions"], data["techniques"])
    return data


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda q, t: q[2]["answers"].append({"to": "argues", "text": "Again"}), "cycle: .*How does it oversimplify"),
        (lambda q, t: q[2]["answers"].pop(), "No answer leads to the technique “Thought-terminating"),
        (lambda q, t: q[2]["answers"].append({"to": "Doubt"}), "Two answers lead to the technique “Doubt”"),
        (lambda q, t: q[2]["answers"].append({"to": "Dobt"}), "oversimplify\\?”: answer 5 leads to “Dobt”"),
        (lambda q, t: t[1].update(key="w"), "key w is used twice: for “Whataboutism.*“Causal"),
        (lambda q, t: t[1].update(key="m"), "key m of “Causal oversimplification” is reserved"),
        (lambda q, t: t[1].update(name="doubt"), "Two techniques would be called"),
        (lambda q, t: t[1].update(id="Doubt"), "id “Doubt” is used 2 times"),
        (lambda q, t: t[1].pop("name"), "technique 2 .*“name” is missing"),
        (lambda q, t: t[1].update(colour=3), "technique 2 .*“colour” is not a known key"),
        (lambda q, t: q[0]["answers"][1].update(hue=999), "question 1 .*answer 2 .*“hue” is wrong"),
        (lambda q, t: t[1].update(definition="a\0b"), "null"),
    ],
)
def test_a_broken_codebook_is_refused_with_the_place_and_the_cause(change, message):
    with pytest.raises(Refusal, match=message):
        from_data(broken(change))


@pytest.mark.parametrize("data", [[], "x", {}, {"name": "x", "questions": 3, "techniques": [7]}])
def test_what_is_no_codebook_is_refused(data):
    with pytest.raises(Refusal, match="codebook"):
        from_data(data)


def test_a_model_serves_by_id_through_merges_and_splits():
    said = dict.fromkeys(PTC.techniques, 0.0) | {"Doubt": 0.4, "Slogans": 0.2, "Repetition": 0.2, "Flag-Waving": 0.2}
    book = edits.merge(edits.split(PTC, "Doubt", PARTS), "Slogans", "Repetition")
    book = edits.add_technique(edits.retire(book, "Flag-Waving"), "argues", "Pity")
    into = mapping(PTC, book)
    shown = {id: p for id, p in into.probabilities(said).items() if p}
    assert shown == pytest.approx({"Doubt_of_people": 0.25, "Doubt_of_facts": 0.25, "Repetition": 0.5})
    assert (into.unreached, into.blurred) == (("Pity",), ("Doubt_of_people", "Doubt_of_facts"))
    assert mapping(book, PTC).of("Repetition") == ("Repetition", "Slogans")
    assert mapping(book, book).is_complete


def test_a_label_that_is_one_of_two_teaches_only_their_sum():
    book, recipe = edits.from_names("a\nb\nc"), load_recipe("miml")
    logits = torch.tensor([[[2.0, 0.0, 1.0]]] * 2, requires_grad=True)
    Heads(1, recipe, book).loss(logits, targets_of([["a|b"]], recipe, book)).sum().backward()
    (expected,) = torch.autograd.grad(-logits[0].softmax(-1)[0, :2].sum().log(), logits)
    assert torch.allclose(logits.grad, expected, atol=1e-6)
