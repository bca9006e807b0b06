"""What scrapers, APIs, feeds and messengers write, and the wrappings that any file may come in."""

import gzip
import io
import json
import zipfile

import openpyxl
import pypdf
import pytest

from annotator.formats import limits
from annotator.formats.readers import printed_pages
from annotator.formats.readers.printed_pages import Line
from tests.annotator.corpus.imports.conftest import INPUTS, causes, jsonl, origins, texts, zipped
from tests.annotator.corpus.imports.test_downloads import as_docx

ONE, TWO = "The harbour board is a nest of thieves, they say.", "Only a fool would trust this council with a bridge."
DAY = "2024-03-04"
ROWS = [
    {"title": "A", "text": ONE, "outlet": "Post", "date": DAY},
    {"title": "B", "text": TWO, "outlet": "Post", "date": DAY},
]
NAMES = list(ROWS[0])


def each(**shape):
    """The two rows in another shape, where TITLE and TEXT stand for theirs."""
    return [json.loads(json.dumps(shape).replace("TITLE", row["title"]).replace("TEXT", row["text"])) for row in ROWS]


LAYOUTS = {
    "pandas by columns": {name: {str(n): row[name] for n, row in enumerate(ROWS)} for name in NAMES},
    "pandas by named rows": {name: {row["title"]: row[name] for row in ROWS} for name in NAMES},
    "pandas by index": {str(n): row for n, row in enumerate(ROWS)},
    "pandas split": {"columns": NAMES, "index": [0, 1], "data": [list(row.values()) for row in ROWS]},
    "lists": {name: [row[name] for row in ROWS] for name in NAMES},
    "news-please": each(title="TITLE", text=None, maintext="TEXT", source_domain="Post", date_publish=f"{DAY} 10:00"),
    "NewsAPI": {"articles": each(title="TITLE", content="TEXT", source={"id": None, "name": "Post"}, publishedAt=DAY)},
    "Guardian": {
        "response": {
            "results": each(
                webTitle="TITLE",
                webPublicationDate=f"{DAY}T10:00:00Z",
                fields={"body": "<p>TEXT</p>", "bodyText": "TEXT", "publication": "Post"},
            )
        }
    },
    "WordPress": each(title={"rendered": "TITLE"}, content={"rendered": "<p>TEXT</p>\n"}, site="Post", date=DAY),
    "Elasticsearch": {"hits": {"hits": [{"_id": row["title"], "_source": row} for row in ROWS]}},
    "paragraphs": each(headline="TITLE", article={"paragraphs": ["TEXT"]}, domain="Post", timestamp=1709546400000),
}


@pytest.mark.parametrize("indent", [None, 1])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts_of_json(project, upload, layout, indent):
    job = upload({"a.json": json.dumps(LAYOUTS[layout], indent=indent)})
    assert (texts(project), origins(project), causes(job)) == ([ONE, TWO], [("A", "Post", DAY), ("B", "Post", DAY)], "")


def test_tweets_have_their_account_and_day(project, upload):
    old = {"id_str": "1", "text": ONE, "created_at": "Mon Mar 04 23:30:00 +0000 2024", "source": "<a>Twitter Web</a>"}
    new = {"id": "2", "text": "RT @x: Only a…", "author_id": "7", "created_at": f"{DAY}T10:00:00.000Z"}
    new["referenced_tweets"] = [{"type": "retweeted", "id": "3"}]
    includes = {"users": [{"id": "7", "username": "desk"}], "tweets": [{"id": "3", "text": TWO}]}
    upload({"a.jsonl": jsonl(old | {"user": {"screen_name": "post"}}, {"data": [new], "includes": includes})})
    assert origins(project) == [(ONE, "post", DAY), (f"RT @x: {TWO}", "desk", DAY)]


def chat(name, kind, *messages):
    common = {"type": "message", "date": f"{DAY}T10:00:00", "from": "Ann"}
    return {
        "name": name,
        "type": kind,
        "id": 1,
        "messages": [common | {"id": n, "text": m} for n, m in enumerate(messages)],
    }


def test_a_telegram_account_gives_its_channels_and_not_its_private_chats(project, upload):
    chats = [
        chat("Post", "public_channel", "", [{"type": "bold", "text": "No! "}, ONE]),
        chat("Mum", "personal_chat", TWO),
    ]
    job = upload({"DataExport_1/result.json": json.dumps({"chats": {"list": chats}}), "DataExport_1/css/a.css": "b {}"})
    assert (origins(project), job.report["refused"]) == ([(f"No! {ONE}", "Post", DAY)], 0)


def test_a_telegram_channel_that_is_too_long_to_be_read_whole(project, upload, monkeypatch):
    monkeypatch.setattr("annotator.formats.readers.json_records.CHUNK", 200)
    monkeypatch.setattr(limits, "MAX_RECORD_CHARACTERS", 400)
    upload({"result.json": json.dumps(chat("Post", "public_channel", *[ONE, TWO] * 5), indent=1)})
    assert origins(project) == [(ONE, "Post", DAY), (TWO, "Post", DAY)]


def test_telegrams_web_page(project, upload):
    message = '<div class="message default clearfix" id="message{}"><div class="body">{}</div></div>'
    date = '<div class="pull_right date details" title="04.03.2024 10:00:00 UTC+01:00">10:00</div>'
    history = message.format(1, date) + message.format(2, f'{date}<div class="text">\n<b>No!</b><br>{ONE}\n</div>')
    head = '<div class="page_header"><div class="text bold">\nPost\n</div></div>'
    upload({"messages.html": f'<html><body>{head}<div class="history">{history}</div></body></html>'})
    assert (texts(project), origins(project)) == ([f"No!\n{ONE}"], [("No!", "Post", DAY)])


RSS = f"""<?xml version="1.0"?><rss version="2.0" xmlns:content="http://purl.org/rss/1.0/modules/content/"><channel>
<title>Post</title><item><title>A &amp;amp; B</title><pubDate>Mon, 04 Mar 2024 23:30:00 -0500</pubDate>
<description>The harbour [&#8230;]</description><content:encoded><![CDATA[<p>{ONE}</p><p>{TWO}</p>]]></content:encoded>
</item><item><title>C</title><description>Only a fool [&#8230;]</description></item></channel></rss>"""
ATOM = f"""<feed xmlns="http://www.w3.org/2005/Atom"><title>Post</title><entry><title>A &amp; B</title>
<updated>{DAY}T10:00:00Z</updated><content type="xhtml"><div xmlns="http://www.w3.org/1999/xhtml"><p>{ONE}</p>
<p>{TWO}</p></div></content></entry><entry><title>C</title><link href="https://news.example/c"/></entry></feed>"""


@pytest.mark.parametrize(("feed", "cause"), [(RSS, "cut it short"), (ATOM, "holds no text"), (RSS[:-50], "cut short")])
def test_a_feed_gives_its_whole_entries(project, upload, feed, cause):
    job = upload({"a.xml": feed})
    assert (texts(project), origins(project)) == ([f"A & B\n\n{ONE}\n\n{TWO}\n"], [("A & B", "Post", DAY)])
    assert cause in causes(job)


def test_a_feed_that_is_only_a_files_name_opens_nothing(project, upload, tmp_path):
    (tmp_path / "other.xml").write_text(RSS)
    assert "no RSS or Atom feed" in causes(upload({"a.xml": str(tmp_path / "other.xml")}))


def capture(body, status="200 OK", headers="Content-Type: text/html", kind="response"):
    http = f"HTTP/1.1 {status}\r\n{headers}\r\n\r\n".encode() + body
    head = f"WARC/1.0\r\nWARC-Type: {kind}\r\nWARC-Target-URI: https://www.news.example/a\r\nWARC-Date: {DAY}T10:00:00Z"
    return (
        f"{head}\r\nContent-Type: application/http\r\nContent-Length: {len(http)}\r\n\r\n".encode() + http + b"\r\n\r\n"
    )


def test_a_crawl_gives_its_whole_pages(project, upload):
    pages = [
        f"<html><body><article><h1>{n}</h1><p>{ONE * 3}</p><p>{TWO * 3}</p></article></body></html>" for n in "ABC"
    ]
    packed = capture(gzip.compress(pages[0].encode()), headers="Content-Type: text/html\r\nContent-Encoding: gzip")
    others = [capture(pages[1].encode(), "404 Not Found"), capture(b"GIF89a", headers="Content-Type: image/gif")]
    job = upload({"a.warc.gz": b"".join(map(gzip.compress, [packed, *others, capture(pages[2].encode())[:-60]]))})
    assert origins(project) == [("A", "news.example", None)]
    assert "its capture is cut short" in causes(job)

    longer_than_said = capture(pages[1].encode()).replace(b"<p>", b"<p>" + b"Grown. " * 5)
    assert "its capture is cut short" in causes(upload({"b.warc": longer_than_said + capture(pages[2].encode())}))
    assert sorted(title for title, *_ in origins(project)) == ["A", "C"]


@pytest.mark.parametrize(
    ("cell", "text"),
    [
        ("<p>One\n <b>t</b>wo</p><script>x()</script><ul><li>3 &lt; 4</li></ul>", "One two\n\n3 < 4"),
        ("One<br>two<br/><br />three", "One\ntwo\n\nthree"),
        ('One <a href="/x">link</a>\n\nTwo', "One link\n\nTwo"),
        ("Thieves &amp; liars, that&#8217;s all", "Thieves & liars, that’s all"),
        ("If a <b then R&D writes &amp; for <b>it</b>", "If a <b then R&D writes &amp; for <b>it</b>"),
    ],
)
def test_html_in_a_field(project, upload, cell, text):
    upload({"a.jsonl": jsonl({"text": cell})})
    assert texts(project) == [text]


def test_html_that_has_labels_stays_as_they_count_it(project, upload):
    upload({"a.jsonl": jsonl({"text": "<p>vile</p>", "spans": [{"start": 3, "end": 7, "technique": "Doubt"}]})})
    assert texts(project) == ["<p>vile</p>"]


def strict(package):
    with zipfile.ZipFile(io.BytesIO(package)) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    for kind in b"wordprocessingml", b"spreadsheetml", b"officeDocument", b"drawingml":
        usual, own = b"schemas.openxmlformats.org/%b/2006/" % kind, b"purl.oclc.org/ooxml/%b/" % kind
        parts = {name: data.replace(usual, own) for name, data in parts.items()}
    return zipped(parts)


def workbook():
    book, file = openpyxl.Workbook(), io.BytesIO()
    for row in ["id", "text"], [1, ONE]:
        book.active.append(row)
    book.save(file)
    return file.getvalue()


ODT = f"""<o:document-content xmlns:o="urn:oasis:names:tc:opendocument:xmlns:office:1.0"
xmlns:t="urn:oasis:names:tc:opendocument:xmlns:text:1.0"><o:body><o:text><t:tracked-changes><t:p>Gone</t:p>
</t:tracked-changes><t:list><t:list-item>
<t:p>The<t:s/><t:span>harbour</t:span><t:note><t:p>Note</t:p></t:note>{ONE[11:]}
<o:annotation><t:p>A comment</t:p></o:annotation></t:p></t:list-item></t:list></o:text></o:body></o:document-content>"""
WRAPPED = {
    "a.txt.gz": lambda: gzip.compress(ONE.encode()),
    "dump.gz": lambda: gzip.compress(jsonl({"text": ONE}).encode()),
    "a.docx.gz": lambda: gzip.compress(as_docx([ONE])),
    "a.zip.gz": lambda: gzip.compress(zipped({"a.txt": ONE})),
    "gz.zip": lambda: zipped({"a.csv.gz": gzip.compress(f'text\n"{ONE}"'.encode())}),
    "strict.docx": lambda: strict(as_docx([ONE])),
    "strict.xlsx": lambda: strict(workbook()),
    "a.odt": lambda: zipped({"content.xml": ODT}),
    "tabs.txt": lambda: f"Clippings\r\n\r\nid\tbody\r\n1\t{ONE}\r\n".encode("cp1252"),
    "commas.csv.txt": lambda: f'id,Source name,text\n1,Post,"{ONE}"\n',
    "semicolons.txt": lambda: f'"text";"date"\r\n"{ONE}";01.12.2024\r\n'.encode("utf-8-sig"),
    "unicode.txt": lambda: f"Nr\tInhalt\r\n1\t{ONE}\r\n".encode("utf-16"),
    "rich.doc": lambda: rf"{{\rtf1 {{\v hidden}}{{\deleted gone}}{{\pict {'ab' * 200}}}{ONE}\cell\row}}",
}


@pytest.mark.parametrize("name", WRAPPED)
def test_a_wrapping_changes_nothing(project, upload, name):
    job = upload({name: WRAPPED[name]()})
    assert ([text.strip() for text in texts(project)], job.report["refused"]) == ([ONE], 0)


def test_rtf_in_other_scripts(project, upload):
    upload({"a.rtf": r"{\rtf1\ansi\ansicpg1251 \'c4\'e0\line \u-10179?\u-8923? a\\line}"})
    assert texts(project) == ["Да\n🔥 a\\line\n"]


def test_prose_that_begins_like_a_header_is_one_article(project, upload):
    upload({"a.txt": f"Story, photo and video\n{ONE}\n"})
    assert texts(project) == [f"Story, photo and video\n{ONE}\n"]


def test_each_font_of_an_rtf_has_its_own_character_set(project, upload):
    fonts = r"{\fonttbl{\f0\fswiss Helv;}{\f1\froman\fcharset204 Times;}{\f12\fcharset161 Arial;}}"
    upload({"a.rtf": r"{\rtf1\ansi" + fonts + r"\f0 Caf\'e9 {\f1 \'c4\'e0} {\f12 \'e1}}"})
    assert texts(project) == ["Café Да α\n"]


def test_a_link_in_an_rtf_leaves_its_words(project, upload):
    link = r'{\field{\*\fldinst{hyperlink "https://example.org"}}{\fldrslt{\ul the report}}}'
    upload({"a.rtf": r"{\rtf1 A HYPERLINK to " + link + ".}"})
    assert texts(project) == ["A HYPERLINK to the report.\n"]


@pytest.mark.parametrize(("page", "text"), [(1251, "Да, нет"), (1252, "Café “noir”")])
def test_rtf_with_unescaped_bytes(project, upload, page, text):
    upload({"a.rtf": rf"{{\rtf1\ansi\ansicpg{page} {text}}}".encode(f"cp{page}")})
    assert project.articles.get().text.strip() == text


@pytest.mark.parametrize("name", ["a.txt.gz", "a.rtf"])
def test_a_wrapping_that_is_cut_short_is_refused(project, upload, name):
    whole = gzip.compress(ONE.encode()) if name.endswith("gz") else rf"{{\rtf1 {ONE}}}".encode()
    assert ("cut short" in causes(upload({name: whole[:-9]})), texts(project)) == (True, [])


def test_gzip_counts_as_unpacked(project, upload, monkeypatch):
    monkeypatch.setattr(limits, "MAX_BYTES", 10_000)
    job = upload({"a.zip": zipped({f"{n}.txt.gz": gzip.compress(b"word " * 1200) for n in range(2)})})
    assert ("Upload it in parts" in job.error, texts(project)) == (True, [])


@pytest.mark.parametrize(("password", "count"), [("", 1), ("secret", 0)])
def test_an_encrypted_pdf_is_read_if_it_opens_without_a_password(project, upload, password, count):
    writer, file = pypdf.PdfWriter(clone_from=INPUTS / "reported/printed-page.pdf"), io.BytesIO()
    writer.encrypt(password, "owner", algorithm="AES-256")
    writer.write(file)
    job = upload({"a.pdf": file.getvalue()})
    assert (project.articles.count(), "password" in causes(job)) == (count, not count)


def test_a_printed_page_loses_its_menus():
    sized = [("THE POST", 40), ("Home News Sport Weather Opinion Business Culture Travel Sign in", 12)]
    sized += [("Fees rise for the third", 24), ("time in a year", 24), (ONE, 12), ("What next", 18), (TWO, 12)]
    sized += [("Most read", 18), ("About us | Contact", 12), ("© 2024 The Post. All rights reserved.", 12)]
    headline, lines = printed_pages.story([Line(text, -n, size) for n, (text, size) in enumerate(sized)])
    assert (headline, [line.text for line in lines]) == (
        "Fees rise for the third time in a year",
        [ONE, "What next", TWO],
    )
