import pytest

from ml.codebooks.files import BUILT_IN, built_in
from ml.codebooks.name_lists import names_in
from ml.errors import Refusal


@pytest.mark.parametrize(
    "pasted",
    [
        "Irony\r\nЛожь\r\n\r\nUs vs. them\r\n",
        "\ufeffTechnique\nIrony\t\nЛожь\t\nirony\nUs vs. them",
        "Our techniques:\n•\tIrony\n•\tЛожь\n\uf0b7 Us vs. them",
        "1. Irony;\n2) Ложь,\n(c) Us vs. them",
        "1\tIrony\n2\tЛожь\n3\tUs vs. them",
        "Irony, Ложь,Us vs. them.",
        "Irony; Ложь; Us vs. them;",
        "Irony\tЛожь\tUs vs. them\n",
        "Irony، Ложь، Us vs. them",
        "['Irony', 'Ложь', 'Us vs. them']",
        '[\n  "Irony",\n  "Ложь",\n  "Us vs. them"\n]',
    ],
)
def test_a_list_as_people_paste_it(pasted):
    assert names_in(pasted) == ["Irony", "Ложь", "Us vs. them"]


@pytest.mark.parametrize("separator", ["\n", ", ", ",", "; "])
@pytest.mark.parametrize("name", BUILT_IN)
def test_built_in_names_keep_their_commas(name, separator):
    techniques = built_in(name).techniques.values()
    for names in ([t.id for t in techniques], [t.name for t in techniques]):
        assert names_in(separator.join(names)) == names


def test_commas_that_belong_to_a_name():
    assert names_in('Fear (of war, of want), "Us, them", 1.5 truths') == [
        "Fear (of war, of want)",
        "Us, them",
        "1.5 truths",
    ]
    assert names_in("Us, them\nIrony") == names_in("Us, them; Irony") == ["Us, them", "Irony"]
    assert len(names_in("Whataboutism, Straw Man, Red Herring")) == 3


def test_several_columns_are_not_guessed_at():
    with pytest.raises(Refusal, match=r"“Irony Says the opposite” has several columns"):
        names_in("Irony\tSays the opposite\nLie\tIs false")
