import json
import os
from pathlib import Path

import pytest

from ml import proposals
from ml.errors import Refusal
from ml.text import languages
from ml.text.cues import cues
from ml.text.detection import detect
from ml.text.documents import Document, Span, read_snapshot, snapshot_line
from ml.text.languages import ENGLISH, UNKNOWN, Language
from ml.text.passages import context_of, sentences_of
from ml.text.repeats import repeats
from ml.text.windows import Tokens, plain_windows

SENTENCES = {
    "ar": "BBC: قالت الحكومة إنها رفضت المقترح",
    "bg": "Правителството отново ни лъже, а ние мълчим.",
    "el": "Η κυβέρνηση λέει πάλι ψέματα.",
    "en": "The government is lying to us again.",
    "fa": "دولت دوباره به ما دروغ می‌گوید.",
    "he": "הממשלה משקרת לנו שוב.",
    "hi": "यह सरकार झूठ बोल रही है।",
    "pl": "Rząd znowu nas okłamuje, a my milczymy.",
    "ru": "Правительство снова лжёт нам, а мы молчим.",
    "th": "รัฐบาลโกหกเราอีกแล้ว",
    "uk": "Уряд знову нам бреше про цю війну, а ми мовчимо.",
    "zh": "这些骗子正在摧毁我们的国家。",
}


def pieces(text, edges):
    return [text[start:end] for start, end in edges]


def by_character(text):
    return Tokens([0] * len(text), list(range(len(text))), list(range(1, len(text) + 1)))


def test_a_sentence_is_enough_to_tell_its_language():
    assert {code: detect(text).language.code for code, text in SENTENCES.items()} == {code: code for code in SENTENCES}


@pytest.mark.parametrize(
    ("text", "usual", "taken"),
    [
        ("OK", [], "en"),
        ("BBC 2024", ["ru"], "ru"),
        ("12 😀", ["", "ar"], "ar"),
        ("Да, да.", ["en", "bg"], "bg"),
        ("句子。", ["en"], "zh"),
        (f"{SENTENCES['en']} {SENTENCES['ru']}", ["pl"], "pl"),
        (f"{SENTENCES['en']} " * 40 + f"{SENTENCES['ru']} " * 40, ["en"], "en"),
    ],
)
def test_a_short_or_mixed_text_takes_the_usual_language_that_it_can_be_in(text, usual, taken):
    assert detect(text).language == UNKNOWN
    assert detect(text).decide(map(Language, usual)).code == taken


def test_a_text_in_one_of_close_relatives_is_not_taken_for_english():
    found = detect("Vlada nas ponovo laže, a mi šutimo i gledamo kako zemlja propada.")
    assert found.decide([ENGLISH]).code in ("bs", "hr", "sr")
    assert found.decide([ENGLISH, Language("hr")]).code == "hr"


def test_every_article_of_ptc_is_english(ptc_dir):
    files = ptc_dir.glob("*articles/*.txt")
    assert {detect(file.read_text("utf-8")).language for file in files} == {ENGLISH}


@pytest.mark.skipif("CORPORA_DIR" not in os.environ, reason="CORPORA_DIR is not set")
@pytest.mark.parametrize(("name", "code"), [("arpro-dev", "ar"), ("slavic-bg", "bg"), ("slavic-ru", "ru")])
def test_every_text_of_a_corpus_has_its_language(name, code):
    with Path(os.environ["CORPORA_DIR"], f"{name}.jsonl").open(encoding="utf-8") as lines:
        texts = [record.get("text") or record["paragraph"] for record in map(json.loads, lines)]
    assert {detect(text).language.code for text in texts} == {code}


def test_a_language_goes_by_its_codes_and_names():
    for name in ("pl", " PL ", "pl-PL", "pl_PL", "pol", "Polish", "Polish (Poland)", "polski"):
        assert languages.named(name) == Language("pl")
    assert [languages.named(name).code for name in ("iw", "ger", "zh-Hant", "Farsi")] == ["he", "de", "zh", "fa"]
    assert not any(map(languages.named, ("", "und", "xx", "n/a", "Python")))
    with pytest.raises(Refusal, match="“Elvish” is not a language"):
        languages.required("Elvish")


def test_every_language_has_a_direction_and_can_cut_and_stem():
    everything = [*languages.all_languages(), UNKNOWN]
    assert {"ar", "fa", "he", "ur"} <= {one.code for one in everything if one.direction == "rtl"}
    assert (ENGLISH.direction, UNKNOWN.direction) == ("ltr", "auto")
    for language in everything:
        assert language.stems("1984, 2001") == ("1984", "2001")
        assert not language.has_letters_in("1984")


@pytest.mark.parametrize(
    ("code", "text", "words"),
    [
        ("en", "😀 Don't — say 3.5\0x", ["Don't", "say", "3.5", "x"]),
        ("zh", "我们的国家。", ["我们", "的", "国家"]),
        ("th", "ภาษาไทยง่าย", ["ภาษา", "ไทย", "ง่าย"]),
        ("hi", "झूठ बोल रही है।", ["झूठ", "बोल", "रही", "है"]),
    ],
)
def test_words(code, text, words):
    assert pieces(text, Language(code).words(text)) == words
    assert Language(code).count_words(text) == len(words)


def test_sentences_end_at_each_scripts_own_marks():
    text = "😀 他们撒谎。我们知道！\n\nयह झूठ है। Τι; Ναι."
    assert pieces(text, Language("el").sentences(text)) == ["😀 他们撒谎。", "我们知道！", "यह झूठ है।", "Τι;", "Ναι."]
    assert sentences_of(text, Span(8, 9), Language("zh")) == context_of(text, Span(8, 9), Language("zh")) == (7, 12)


@pytest.mark.parametrize(
    ("code", "text", "quote", "found"),
    [
        ("ru", "Пятая колонна! Боятся пятой колонны, а не пятницы.", "Пятая колонна", ["пятой колонны"]),
        ("ru", "Мир! Нам нужен мир.", "Мир", ["мир"]),
        ("uk", "Вороги тут. Бійтеся ворогів, а не ворон.", "Вороги", ["ворогів"]),
        ("pl", "Zdrajcy! Nie wierzcie zdrajcom.", "Zdrajcy", ["zdrajcom"]),
        ("tr", "IRKÇI! O bir ırkçı.", "IRKÇI", ["ırkçı"]),
        ("zh", "又欺骗了。政府又欺骗了人民。", "又欺骗了", ["又欺骗了"]),
        ("hi", "झूठा नेता। वह झूठे नेता हैं।", "झूठा नेता", ["झूठे नेता"]),
    ],
)
def test_repeats_go_by_the_languages_own_stems(code, text, quote, found):
    assert pieces(text, repeats(text, Span(0, len(quote)), Language(code))) == found


def test_cues_go_by_the_languages_own_stems_and_marks():
    [russian] = cues("«Предатели»！Он с предателями.", [Span(1, 10)], Language("ru"))
    [english] = cues("“Scoundrel”! He is with scoundrels.", [Span(1, 10)])
    assert russian == english


def test_a_proposal_is_trimmed_and_grown_to_words_in_a_script_without_spaces():
    text = "，他们都是骗子。我们的国家"
    chances = [0.9] * 8 + [0] * 3 + [0.9, 0]
    found = proposals.decode(text, by_character(text), chances, gap=0, language=Language("zh"))
    assert pieces(text, (span for span, _ in found)) == ["他们都是骗子", "国家"]


def test_windows_end_with_the_languages_sentences():
    text = "他们都是骗子。我们的国家很大。"
    assert plain_windows(text, by_character(text), 10, Language("zh")) == [range(7), range(7, 15)]


def test_a_snapshot_keeps_the_language_and_one_without_is_english(tmp_path):
    polish = Document("1", "Tak.", language=Language("pl"))
    old = {"id": "2", "text": "Yes.", "labels": [], "negatives": [], "unjudged": [], "role": "train"}
    (tmp_path / "snapshot").write_text(snapshot_line(polish, role="train") + json.dumps(old) + "\n")
    assert [document for _, document in read_snapshot(tmp_path / "snapshot")] == [polish, Document("2", "Yes.")]
