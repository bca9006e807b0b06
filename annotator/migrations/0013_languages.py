"""Each article gets a language, and has its words counted by Unicode's rules."""

import re
from collections import Counter
from functools import cache
from typing import Any

import regex
from babel import Locale
from babel.core import get_global
from django.apps.registry import Apps
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor
from icu4py.breakers import WordBreaker
from py3langid.langid import MODEL_FILE, LanguageIdentifier

BATCH = 100
KEYS = ("language", "lang", "languagecode", "langcode")
VARIETIES = {"ary": "ar", "arz": "ar", "wuu": "zh", "yue": "zh"}
WORDLIKE = re.compile(r"[^\W_]")
NOT_LATIN = regex.compile(r"[\p{L}--\p{Latin}]", regex.V1)


@cache
def codes() -> dict[str, str]:
    """ISO 639-1 codes, by themselves, by longer codes and by English names."""
    names = {code: name for code, name in Locale("en").languages.items() if len(code) == 2}
    aliases = {alias: code for alias, code in get_global("language_aliases").items() if code in names}
    return aliases | VARIETIES | {name.lower(): code for code, name in names.items()} | {code: code for code in names}


@cache
def identifier() -> Any:
    found = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
    found.set_languages([label for label in found.labels if label in codes()])
    return found


def declared(metadata: dict[str, Any]) -> str:
    values = (str(value) for key, value in metadata.items() if re.sub(r"[\W_]", "", key.lower()) in KEYS)
    names = (re.split("[-_(]", value.lower())[0].strip() for value in values if value != "NA")
    return next((codes()[name] for name in names if name in codes()), "")


def guess(text: str) -> tuple[str, bool]:
    """The likeliest language, and whether it is clear."""
    step = max(len(text) // 5, 200)
    sample = "".join(text[start : start + 200] for start in range(0, len(text), step))
    chances: Counter[str] = Counter()
    for label, chance in identifier().rank(sample)[:6]:
        chances[codes()[label]] += chance
    [(code, chance)] = chances.most_common(1)
    letters = len("".join(filter(str.isalpha, sample)).encode())
    # In a long text, what doubt is left is between close relatives.
    return code, letters >= 20 and chance >= (0.8 if letters < 200 else 0.4)


def is_written_in_latin(code: str) -> bool:
    return "_Latn" in str(get_global("likely_subtags").get(code, "_Latn"))


def fill_project(apps: Apps, project: int) -> None:
    articles = apps.get_model("annotator", "Article").objects.filter(project=project).order_by("pk")
    sources = apps.get_model("annotator", "Source").objects.order_by("-pk")
    clear: Counter[str] = Counter()
    unclear: dict[int, str] = {}  # with the likeliest language, where it cannot be one in Latin letters
    last = 0
    while batch := list(articles.filter(pk__gt=last).only("text")[:BATCH]):
        metadata = sources.filter(article__in=batch).values_list("article", "metadata")
        said = {article: code for article, fields in metadata if (code := declared(fields))}
        for article in batch:
            code, is_clear = (said[article.pk], True) if article.pk in said else guess(article.text)
            if is_clear:
                clear[code] += 1
            else:
                is_other_script = NOT_LATIN.search(article.text) and not regex.search(r"\p{Latin}", article.text)
                unclear[article.pk] = code if is_other_script else ""
            words = sum(1 for piece in WordBreaker(article.text, code) if WORDLIKE.search(piece))
            articles.filter(pk=article.pk).update(language=code, words=words)
        last = batch[-1].pk
    usual = max(clear, key=clear.__getitem__, default="en")
    for pk, likeliest in unclear.items():
        if not (likeliest and is_written_in_latin(usual)):
            articles.filter(pk=pk).update(language=usual)


def fill(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    apps.get_model("annotator", "ModelVersion").objects.update(languages=["en"])
    for project in apps.get_model("annotator", "Project").objects.values_list("pk", flat=True):
        fill_project(apps, project)


class Migration(migrations.Migration):
    dependencies = [
        ("annotator", "0012_codebooks"),
    ]

    operations = [
        migrations.AddField(
            model_name="article",
            name="language",
            field=models.CharField(blank=True, default="en", max_length=2),
        ),
        migrations.AddField(
            model_name="project",
            name="language",
            field=models.CharField(blank=True, max_length=2),
        ),
        migrations.AddField(
            model_name="modelversion",
            name="languages",
            field=models.JSONField(default=list),
        ),
        migrations.AddIndex(
            model_name="article",
            index=models.Index(
                condition=models.Q(("archived", False)),
                fields=["project", "language", "id", "archived"],
                name="articles_by_language",
            ),
        ),
        migrations.RunPython(fill, migrations.RunPython.noop),
    ]
