"""Correct an article's title and metadata: by hand, or by a file that brings its text again.

A source remembers what it said before. So a file's correction can be taken back, and the faulty file, imported once
more, does not bring the fault back.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from annotator.db import locks
from annotator.db.bulk import Turns
from annotator.formats import limits
from annotator.formats.readers import dates
from annotator.models import Article, Project, Source
from annotator.models.people import outlet_key
from annotator.services.corpus.import_report import ADD, REPLACE
from ml.errors import Refusal
from ml.text.stored_text import storable

TITLE = ""  # among a source's corrections, the field that stands for its article's title
ORIGIN = ("outlet", "date")  # of an article's metadata
PASTED, API = NO_FILES = "Pasted text", "API"  # sources' names
MOST_CORRECTED = 5_000  # articles at once
BATCH = 200

Printing = list[Source]  # the sources that tell of one outlet's printing of a text


def printings(sources: Iterable[Source]) -> list[Printing]:
    found: dict[tuple[object, ...], Printing] = {}
    for source in sources:
        told = source.metadata
        key = source.external_id, told.get("url"), outlet_key(told.get("outlet", "")), told.get("date")
        found.setdefault(key, []).append(source)
    return list(found.values())


def _put(source: Source, field: str, value: str | None) -> None:
    if value is None:
        source.metadata.pop(field, None)
    else:
        source.metadata[field] = value


def _set(sources: Iterable[Source], field: str, value: str | None, upload: int | None = None) -> list[Source]:
    """Returns those that have changed. They are not saved."""
    changed = [source for source in sources if source.metadata.get(field) != value]
    for source in changed:
        source.corrections.append([field, source.metadata.get(field), upload])
        _put(source, field, value)
    return changed


def _retitle(article: Article, sources: Sequence[Source], title: str, upload: int | None = None) -> None:
    for source in sources:
        source.corrections.append([TITLE, article.title, upload])
    article.title = title
    article.save(update_fields=["title"])


def _save(sources: Iterable[Source]) -> None:
    for source in {source.pk: source for source in sources}.values():
        source.save(update_fields=["metadata", "corrections"])


def _checked(fields: Mapping[str, str]) -> dict[str, str | None]:
    """None stands for a field that is to go."""
    checked = {storable(name).strip(): storable(value).strip() or None for name, value in fields.items()}
    if not all(0 < len(name) <= limits.MAX_KEY_CHARACTERS for name in checked):
        raise Refusal(f"A field’s name takes 1 to {limits.MAX_KEY_CHARACTERS} characters.")
    if any(len(value or "") > limits.MAX_METADATA_CHARACTERS for value in checked.values()):
        raise Refusal(f"A value can have at most {limits.MAX_METADATA_CHARACTERS:,} characters.")
    if written := checked.get("date"):
        if not (day := dates.day_of(written)):
            raise Refusal(f"“{written[:40]}” is not clearly one day. Write it as 2024-03-31.")
        checked["date"] = day.isoformat()
    return checked


def _set_all(sources: Sequence[Source], fields: Mapping[str, str | None]) -> None:
    changed = [source for field, value in fields.items() for source in _set(sources, field, value)]
    if any(len(source.metadata) > limits.MAX_COLUMNS for source in changed):
        raise Refusal(f"An article can have at most {limits.MAX_COLUMNS:,} fields.")
    _save(changed)


def require_few(articles: Collection[int]) -> None:
    if len(articles) > MOST_CORRECTED:
        raise Refusal(f"At most {MOST_CORRECTED:,} articles can be corrected at once. Narrow the list down first.")


def correct(*, project: Project, articles: Sequence[int], fields: Mapping[str, str]) -> None:
    """Set fields of all sources of the project's articles with these ids. An empty value removes its field."""
    require_few(articles)
    checked, turns = _checked(fields), Turns()
    for batch in (articles[start : start + BATCH] for start in range(0, len(articles), BATCH)):
        with turns.take(), locks.articles(project.pk, batch):
            _set_all(list(Source.objects.filter(article__project=project, article__in=batch)), checked)


def correct_one(*, article: Article, title: str | None = None, fields: Mapping[int, Mapping[str, str]]) -> None:
    """Set an article's title, and fields of its printings, each of which is named by the id of one of its sources."""
    checked = {pk: _checked(given) for pk, given in fields.items()}
    if title is not None and not 0 < len(title := " ".join(storable(title).split())) <= 200:
        raise Refusal("A title takes 1 to 200 characters.")
    with locks.article(article):
        sources = list(article.sources.all())
        for printing in printings(sources):
            _set_all(printing, {name: value for one in printing for name, value in checked.get(one.pk, {}).items()})
        article.refresh_from_db(fields=["title"])
        if title and title != article.title:
            _retitle(article, sources, title)
            _set([source for source in sources if "title" in source.metadata], "title", title)
            _save(sources)


class Outcome(NamedTuple):
    is_corrected: bool
    is_reprinted: bool  # it now counts for another outlet too, where that could have been meant as a correction


def _has_said(printing: Printing, field: str, value: object) -> bool:
    return any([field, value] == entry[:2] for source in printing for entry in source.corrections)


def _ids(new: Source, old: Source, public_id: str) -> list[bool]:
    """Whether the two agree, on each of the id and the address that both have. An export's id is the article's own."""
    pairs = (new.external_id, old.external_id), (new.metadata.get("url"), old.metadata.get("url"))
    return [one == other for one, other in pairs if one and other and (one == other or one != public_id)]


def _is_twin(new: Source, printing: Printing) -> bool:
    """Whether it has the outlet and the date that this printing has, or had."""
    told = ((field, new.metadata.get(field)) for field in ORIGIN)
    return all(value == printing[0].metadata.get(field) or _has_said(printing, field, value) for field, value in told)


def _is_tied(new: Source, printing: Printing, public_id: str) -> bool:
    """Whether a source with another outlet or date is about this printing all the same."""
    if agreeing := _ids(new, printing[0], public_id):
        return any(agreeing)
    outlets = {outlet_key(one.metadata.get("outlet", "")) for one in (new, printing[0])}
    is_same_file = new.name not in NO_FILES and any(one.file_name == new.file_name for one in printing)
    return len(outlets - {""}) < 2 or is_same_file or new.external_id == public_id


def _pairs(article: Article, fresh: Sequence[Source], old: Sequence[Source], mode: str) -> dict[int, Printing]:
    """The stored printing that each new source, by its place, is about."""
    free, paired = printings(old), dict[int, Printing]()
    if len(free) * len(fresh) > limits.MAX_COPIES:  # a text that is in a file hundreds of times is nobody's correction
        return paired
    for at, new in enumerate(fresh):
        twins = [one for one in free if _is_twin(new, one) and all(_ids(new, one[0], article.public_id))]
        if twins:
            paired[at] = [source for one in twins for source in one]
            free = [one for one in free if one not in twins]
    for at, new in enumerate(fresh if mode != ADD else ()):
        tied = (one for one in free if mode == REPLACE or _is_tied(new, one, article.public_id))
        if at not in paired and (found := next(tied, None)):
            paired[at] = found
            free.remove(found)
    return paired


def _outdate(new: Source, printing: Printing) -> None:
    """Give a new source today's values, where it has those that were corrected."""
    for field in {entry[0] for source in printing for entry in source.corrections} - {TITLE}:
        if _has_said(printing, field, new.metadata.get(field)) and (field in new.metadata or field in ORIGIN):
            _put(new, field, printing[0].metadata.get(field))


def keep_corrections(article: Article, fresh: Sequence[Source], replaced: Sequence[Source]) -> None:
    """An import that is run again makes its sources anew. What was corrected in them meanwhile stays."""
    for at, printing in _pairs(article, fresh, [one for one in replaced if one.corrections], "").items():
        _outdate(fresh[at], printing)
        fresh[at].corrections = printing[0].corrections


def correct_by(article: Article, fresh: Sequence[Source], old: Sequence[Source], title: str, mode: str) -> Outcome:
    """Let the unsaved sources of an upload correct an article's earlier ones, where they are about the same printing.

    With REPLACE, any is taken to be. With ADD, nothing is corrected.
    """
    paired, changed, upload = _pairs(article, fresh, old, mode), [], fresh[0].upload_id
    for at, printing in paired.items():
        _outdate(fresh[at], printing)
        for field, value in fresh[at].metadata.items() if mode != ADD else ():
            changed += _set([one for one in printing if field in one.metadata or field in ORIGIN], field, value, upload)
    if paired and mode != ADD and title not in ("", article.title) and not _has_said(list(old), TITLE, title):
        _retitle(article, old, title, upload)
        changed += old
    _save(changed)
    return Outcome(bool(changed), not mode and len(paired) < min(len(fresh), len(printings(old))))


def take_back(upload: int, articles: Collection[int]) -> None:
    """Undo an upload's corrections of these articles, except where they have been corrected again since."""
    for source in Source.objects.filter(article__in=articles).exclude(upload=upload).exclude(corrections=[]):
        for entry in [entry for entry in reversed(source.corrections) if entry[2] == upload]:
            field, before, _ = entry
            at = next(at for at, one in enumerate(source.corrections) if one is entry)
            del source.corrections[at]
            if later := next((one for one in source.corrections[at:] if one[0] == field), None):
                later[1] = before
            elif field == TITLE:
                Article.objects.filter(pk=source.article_id).update(title=before)
            else:
                _put(source, field, before)
        _save([source])
