"""Nexis Uni, LexisNexis and Factiva, in each layout and file type that they come in."""

import io

import docx
import pytest

from tests.annotator.corpus.imports.conftest import causes, origins, texts

FEES = ["The harbour board is a nest of thieves, and every skipper here knows it.", "MAYOR: Fees rise again in May."]
BRIDGE = ["Only a fool would trust this council with a bridge, said the traders’ café."]
TEXTS = [
    "\n\n".join(["Fees rise again", *FEES]) + "\n",
    "\n\n".join(["Bridge shut since 4 March 2023", *BRIDGE]) + "\n",
]
ORIGINS = [
    ("Fees rise again", "Coast Herald", "2024-03-04"),
    ("Bridge shut since 4 March 2023", "Der Bote", "2024-03-05"),
]

COVER = ["Date and Time: Monday, March 11, 2024 9:00:00 AM GMT", "Job Number: 1002", "Documents (2)"]
COVER += ["1. Fees rise again", "Client/Matter: -None-", "Search Terms: fees", "Content Type", "Narrowed by", "News"]
NEXIS_UNI = [
    *("Fees rise again", "Coast Herald", "March 4, 2024 Monday 10:15 AM GMT", "Late Edition - Final"),
    *("Copyright 2024 Coast Herald All Rights Reserved", "Section:\xa0NEWS; Pg. 3", "Length:\xa045 words"),
    *("Byline:\xa0Ann Reed", "Highlight:\xa0On May 1, 2024 all will pay.", "Body", *FEES, "Graphic", "The quay."),
    *("Classification", "Language:\xa0ENGLISH", "Subject:\xa0PORTS (90%)", "Load-Date:\xa0March 7, 2024"),
    "End of Document",
    *("Bridge shut since 4 March 2023", "Der Bote", "Dienstag 5. März 2024", "Copyright 2024 Bote GmbH Alle Rechte"),
    *("Length:\xa020 words", "Body", *BRIDGE, "Load-Date:\xa0March 7, 2024", "End of Document"),
]
LEXISNEXIS = [
    *("Download Request: Selected Items: 1-2", "1 of 2 DOCUMENTS", "Coast Herald", "March 4, 2024 Monday\nEdition 1"),
    *("Fees rise again", "BYLINE: Ann Reed", "SECTION: NEWS; Pg. 3", "LENGTH: 45 words", *FEES),
    *("LOAD-DATE: March 7, 2024", "LANGUAGE: ENGLISH", "Copyright 2024 Coast Herald\nAll Rights Reserved"),
    *("Dokument 2 von 2", "Der Bote", "5. März 2024", "Bridge shut since 4 March 2023", "LÄNGE: 20 Wörter", *BRIDGE),
    *("UPDATE: 7. März 2024", "Copyright 2024 Bote GmbH"),
]
FACTIVA = [
    *("News", "Fees rise again", "By Ann Reed", "1,045 words", "4 March 2024", "10:15", "Coast Herald", "COHER", "3"),
    *("English", "© Copyright 2024. Coast Media. All rights reserved.", *FEES, "Coast Media Ltd"),
    "Document COHER00020240304ek3400001",
    *("Bridge shut since 4 March 2023", "20 Wörter", "5 März 2024", "Der Bote", "BOTE", "Deutsch", "(c) 2024 Bote"),
    *(*BRIDGE, "Dokument BOTE000020240305ek3500002", "Search Summary", "Text", "fees"),
]
CODED = [
    *("SE\tNews", "HD\tFees rise again", "BY\tAnn Reed", "WC\t45 words", "PD\t4 March 2024", "SN\tCoast Herald"),
    *("LA\tEnglish", "CY\tCopyright 2024", "LP", FEES[0], "TD", FEES[1], "NS\tgcat : General", "PUB\tCoast Media"),
    "AN\tDocument COHER00020240304ek3400001",
    *("HD", "Bridge shut since 4 March 2023", "WC", "20 words", "PD", "5 March 2024", "SN", "Der Bote", "LP", *BRIDGE),
    *("AN", "Document BOTE000020240305ek3500002"),
]


def as_docx(paragraphs):
    document, file = docx.Document(), io.BytesIO()
    for paragraph in paragraphs:
        document.add_paragraph(paragraph)
    document.save(file)
    return file.getvalue()


def as_rtf(paragraphs):
    def escaped(text):
        text = "".join(one if one.isascii() else f"\\u{ord(one)}?" for one in text)
        return text.replace("\t", "\\tab ").replace("\n", "\\line ")

    link = r'{\field{\*\fldinst{HYPERLINK "https://news.example/1"}}{\fldrslt{\b Fees rise again}}}'
    body = "".join(f"{escaped(one)}\\par\n" for one in paragraphs).replace("\nFees rise again", link)
    return r"{\rtf1\ansi{\footer Page 1 of 2 (c) Factiva}" + f"\n{body}}}"


def as_text(paragraphs):
    return "\r\n\r\n".join(paragraphs).encode("utf-8-sig")


def as_html(paragraphs):
    return "<meta charset='utf-8'>" + "".join(f"<div>{one.replace(chr(9), '</div><div>')}</div>" for one in paragraphs)


LAYOUTS = {"nexis": COVER + NEXIS_UNI, "bare": NEXIS_UNI, "lexisnexis": LEXISNEXIS, "factiva": FACTIVA, "coded": CODED}
KINDS = {"a.docx": as_docx, "a.RTF": as_rtf, "a.txt": as_text, "a.html": as_html}


@pytest.mark.parametrize("name", KINDS)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_an_article_for_each(project, upload, layout, name):
    job = upload({name: KINDS[name](LAYOUTS[layout])})
    assert (texts(project), origins(project), causes(job)) == (TEXTS, ORIGINS, "")
    assert project.articles.first().sources.get().metadata["author"].endswith("Ann Reed")


def test_lexisnexis_wraps_its_lines(project, upload):
    upload({"a.txt": as_text([f"     {one}".replace(" is a ", " is\r\na ") for one in LEXISNEXIS])})
    assert texts(project) == TEXTS


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_download_that_is_cut_short_loses_only_its_last_article(project, upload, layout):
    paragraphs = LAYOUTS[layout]
    job = upload({"a.txt": as_text(paragraphs[: paragraphs.index(BRIDGE[0]) + 1])})
    assert (texts(project), causes(job)) == (TEXTS[:1], "a.txt: item 2: the download ends in the middle of it")


def test_the_list_in_a_zip_is_no_article(project, upload):
    job = upload({"Files_doclist.docx": as_docx(COVER), "Fees.docx": as_docx(NEXIS_UNI[:19])})
    assert (texts(project), job.report["skipped"], job.report["refused"]) == (TEXTS[:1], 1, 0)


def test_a_download_may_be_longer_than_an_article(project, upload, monkeypatch):
    monkeypatch.setattr("annotator.formats.readers.text_files.HEAD", 1000)
    monkeypatch.setattr("annotator.formats.limits.MAX_ARTICLE_BYTES", 1000)
    upload({"a.txt": as_text(LEXISNEXIS * 5)})
    assert texts(project) == TEXTS


def test_prose_that_only_looks_like_a_download_stays_whole(project, upload):
    text = "Body\n\n1 of 2 DOCUMENTS\n\nwere lost, in 45 words.\n\nEnd of Document"
    upload({"a.txt": text})
    assert texts(project) == [text]
