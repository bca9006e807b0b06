import pytest

from annotator.formats.readers.dates import day_of
from annotator.services.corpus import imports
from tests.annotator.corpus.imports.conftest import jsonl, origins, ran


@pytest.mark.parametrize(
    "written",
    [
        *(
            "1709546400",
            "1709546400000",
            "1709546400.5",
            "1709546400000000000",
            "20240304",
            "20240304T101500Z",
            "45355",
        ),
        *("Mon, 04 Mar 2024 23:30:00 -0500", "Mon Mar 04 10:00:00 +0000 2024", "4 Mar 24 10:00 GMT", "04-Mar-2024"),
        *(
            "March 4th, 2024",
            "March 4, 2024 Monday, Late Edition",
            "Mar. 4, 2024 at 5:10 p.m. ET",
            "2024-03-04T23:59-08:00",
        ),
        *("Montag, 4. März 2024", "lundi 4 mars 2024 à 10h15", "4 de marzo de 2024", "4 marca 2024 r.", "4. 3. 2024."),
        *(
            "4 марта 2024 г., 10:00",
            "4 березня 2024",
            "٤ مارس ٢٠٢٤",
            "2024年3月4日 10:00",
            "2024. március 4.",
            "4 Mart 2024",
        ),
    ],
)
def test_one_date_however_it_is_written(written):
    assert str(day_of(written)) == "2024-03-04"


@pytest.mark.parametrize(
    "written", ["", "yesterday", "2 days ago", "March 2024", "4 March", "2024", "01/02/2024", "n/a"]
)
def test_what_is_no_one_day_is_not_guessed(written):
    assert day_of(written) is None


def test_a_months_name_is_read_in_the_articles_language():
    assert [day_of("4 listopada 2024", language).month for language in ("pl", "hr")] == [11, 10]


def test_the_person_decides_where_the_file_does_not(project, upload, admin):
    told = jsonl({"text": "Three", "date": "01/02/2024"}, {"text": "Four", "date": "01/30/2024"})
    job = upload({"a.jsonl": jsonl({"text": "One", "date": "01/02/2024"}), "b.jsonl": told})
    assert (job.report["unclear_dates"], origins(project)[0][2]) == (1, "01/02/2024")
    job = ran(imports.import_again(job=job, user=admin, options=imports.Options(date_order="day-first")))
    assert [date for *_, date in origins(project)] == ["2024-02-01", "2024-01-02", "2024-01-30"]
    assert (job.report["unclear_dates"], job.report["imported"]) == (0, 3)


def test_the_api_gets_one_date_and_one_outlet_too(project, admin):
    given = {"date_publish": "4. März 2024", "source_domain": "news.example"}
    article, _ = imports.add_text(project=project, user=admin, text="One", metadata=given)
    imports.add_text(project=project, user=admin, text="One", metadata=given)
    assert article.sources.get().metadata == given | {"date": "2024-03-04", "outlet": "news.example"}
