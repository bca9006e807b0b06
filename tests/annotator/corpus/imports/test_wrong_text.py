"""Files whose text could come in changed, cut short, or with more than its readers saw."""

import io
import json

import docx
import pytest
from docx.enum.style import WD_STYLE_TYPE

from tests.annotator.corpus.imports.conftest import PLAN, causes, jsonl, texts

STORY = [
    f"The {who} says that the dyke was left to crumble, and that nobody at the water board has read a single report."
    for who in ("miller", "pilot", "vicar", "baker", "farmer", "doctor", "teacher", "ferryman")
]
OTHER = "Our sheds are the finest in the county, and this week only they come with a second shed at no cost at all."
OPEN_AND_SHUT = ['"We will not pay', "Nor will we", 'So they said."', "Last"]
TWEET = {"id_str": "7", "truncated": True, "text": "The dyke was left to… https://t.example/1"}


def paragraphs(lines):
    return "".join(f"<p>{line}</p>" for line in lines)


def lines_of(project):
    (text,) = texts(project)
    return [line for line in text.splitlines() if line]


@pytest.mark.parametrize(
    ("separator", "stories"),
    [
        ("\t", OPEN_AND_SHUT),
        ("|", OPEN_AND_SHUT),
        (",", OPEN_AND_SHUT),
        ("\t", ['"All of it is a quotation."', 'He said "no".']),
    ],
)
def test_a_table_without_quoting_keeps_its_rows_and_quotation_marks(project, upload, separator, stories):
    upload({"a.tsv": f"id{separator}text\r\n" + "".join(f"{n}{separator}{s}\r\n" for n, s in enumerate(stories))})
    assert texts(project) == stories


def test_a_quoted_text_may_have_a_tab_on_each_line(project, upload):
    upload({"a.tsv": 'id\ttext\n1\t"One\n\tTwo"\n2\t"Three"\n'})
    assert texts(project) == ["One\n\tTwo", "Three"]


@pytest.mark.parametrize("indent", [None, 0, 2])
@pytest.mark.parametrize("above", ["// from the desk\n", "[INFO] 2 found\nHTTP/1.1 200 OK\n\n", "window.news = "])
def test_json_after_other_lines(project, upload, above, indent):
    job = upload({"a.json": above + json.dumps([{"text": s, "tags": ["a", "b"]} for s in STORY[:2]], indent=indent)})
    assert (texts(project), causes(job)) == (STORY[:2], "a.json, line 1: it stands above the JSON")


def test_the_strings_of_broken_json_are_no_articles(project, upload):
    whole = json.dumps([{"text": story, "tags": ["a", "b"]} for story in STORY[:2]], indent=2)
    assert upload({"a.json": whole[whole.index('"text"') :]}).report["refused"]
    assert texts(project) == []


def test_words_hidden_text_stays_out(project, upload):
    document, file = docx.Document(), io.BytesIO()
    document.styles.add_style("Aside", WD_STYLE_TYPE.CHARACTER).font.hidden = True
    document.styles.add_style("Desk", WD_STYLE_TYPE.PARAGRAPH).font.hidden = True
    document.styles.add_style("Night desk", WD_STYLE_TYPE.PARAGRAPH).base_style = document.styles["Desk"]
    paragraph = document.add_paragraph("They lie")
    paragraph.add_run(" (ask the lawyer)").font.hidden = True
    paragraph.add_run(" (or not)", "Aside")
    paragraph.add_run(" again.", "Aside").font.hidden = False
    document.add_paragraph("Cut if short of room.", "Night desk")
    document.save(file)
    upload({"a.docx": file.getvalue()})
    assert texts(project) == ["They lie again.\n"]


@pytest.mark.parametrize("frame", ["article", "div"])
@pytest.mark.parametrize("later", ["article-body", "article-body--continued"])
def test_a_story_goes_on_after_an_advertisement(project, upload, frame, later):
    def part(lines, name="article-body"):
        return f'<div class="row"><div class="{name}">{paragraphs(lines)}</div></div>'

    page = (
        f"<title>Dyke</title><body><{frame}><h1>Dyke</h1>{part(STORY[:5])}"
        f'<div class="ad-slot">{part([OTHER])}</div><h2>No answer</h2>{part(STORY[5:7], later)}'
        f'<div class="box"><p>{OTHER}</p></div>{part(STORY[7:], later)}</{frame}>'
        f'<article>{part([OTHER])}</article><div id="comments">{part([OTHER])}</div></body>'
    )
    upload({"a.html": page})
    assert lines_of(project) == ["Dyke", *STORY[:5], "No answer", *STORY[5:]]


@pytest.mark.parametrize(
    ("name", "middle"),
    [
        ("a.md", "".join(f"{'  ' * depth}-\n" for depth in range(40)) + f"{'  ' * 40}{STORY[1]}"),
        ("a.md", "> " * 150 + STORY[1]),
        ("a.html", "<div>" * 300 + paragraphs(STORY[1:2]) + "</div>" * 300),
        ("a.html", "<div><font>" * 900 + paragraphs(STORY[1:2])),
    ],
    ids=["list", "quotation", "divs", "never closed"],
)
def test_deep_nesting_loses_no_text(project, upload, name, middle):
    page = f"<article>{paragraphs(STORY[:1])}{middle}{paragraphs(STORY[2:])}</article>"
    upload({name: page if name == "a.html" else "\n\n".join([STORY[0], middle, *STORY[2:]])})
    assert lines_of(project) == STORY


@pytest.mark.parametrize("form", ["<div>{}", "<div><p>{}</p>"])
def test_each_unclosed_div_is_a_paragraph(project, upload, form):
    lines = [f"{n}: {STORY[n % 8]}" for n in range(300)]
    upload({"a.html": "<body>" + "".join(form.format(line) for line in lines)})
    assert lines_of(project) == lines


@pytest.mark.parametrize(("name", "opening"), [("a.md", "> "), ("a.md", "- "), ("a.html", "<div>")])
def test_nesting_past_the_limit_is_refused(project, upload, name, opening):
    assert "nested" in causes(upload({name: f"{STORY[0]}\n\n{opening * 3000}{STORY[1]}\n\n{STORY[2]}"}))
    assert texts(project) == []


@pytest.mark.parametrize(
    ("tweet", "text"),
    [
        (TWEET | {"extended_tweet": {"full_text": "Rot &amp; ruin &lt;3 &amp;gt;"}}, "Rot & ruin <3 &gt;"),
        (TWEET | {"extended_tweet.full_text": PLAN}, PLAN),
        ({"text": "A vile…", "edit_history_tweet_ids": ["7"], "note_tweet": {"text": PLAN}}, PLAN),
        ({"id_str": "7", "full_text": "RT @a: A vile…", "retweeted_status": {"full_text": PLAN}}, f"RT @a: {PLAN}"),
        ({"tweet": {"id_str": "7", "full_text": "Rot &amp; ruin"}}, "Rot & ruin"),
        ({"text": "No tweet: R&amp;D & co"}, "No tweet: R&amp;D & co"),
    ],
)
def test_a_tweet_comes_whole(project, upload, tweet, text):
    upload({"a.jsonl": jsonl(tweet)})
    assert texts(project) == [text]


@pytest.mark.parametrize(
    ("name", "content", "says"),
    [
        ("a.jsonl", jsonl(TWEET), "the tweet is truncated"),
        ("a.jsonl", jsonl({"text": "RT @a: The dyke was…", "referenced_tweets": []}), "the tweet is truncated"),
        ("a.json", json.dumps({"articles": [{"content": "The dyke wa… [+913 chars]"}]}), "“[+913 chars]”"),
        ("a.csv", "text\nThe dyke wa... [913 chars]", "cut it short"),
        ("a.csv", "text\nThe dyke was […]", "cut it short"),
        ("a.txt", "The dyke was… Read more »\n", "cut it short"),
        ("a.csv", 'text\n"' + "Rot.\r\n" * 6553 + 'Ro"', "exactly 32,767"),
        ("a.jsonl", jsonl({"text": "🌊" + "Rot. " * 6552 + "Rotte"}), "exactly 32,767"),
    ],
    ids=lambda value: value[:20],
)
def test_what_its_source_cut_short_is_left_out(project, upload, name, content, says):
    whole = "He wrote […] and told us to read more"
    assert says in causes(upload({name: content, "whole.csv": f"text\n{whole}"}))
    assert texts(project) == [whole]
