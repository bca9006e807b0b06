"""Marking a text's language in a page, and choosing a language."""

from typing import Any

from django import template
from django.utils.html import format_html
from django.utils.safestring import SafeString

from annotator.models import Project
from ml.text.languages import UNKNOWN, Language, all_languages

register = template.Library()


@register.filter
def lang_and_dir(code: str) -> SafeString:
    """The attributes of an element that holds text in the language with this code."""
    return format_html('lang="{}" dir="{}"', code, Language(code).direction)


@register.inclusion_tag("corpus/articles/language_filter.html")
def language_filter(project: Project, chosen: Language | None, label_class: str = "field") -> dict[str, Any]:
    """A choice among the languages of a project's articles. Where they are all in one, there is none."""
    counts = project.articles.by_language()
    if chosen is not None:
        counts.setdefault(chosen, 0)
    return {"counts": counts if len(counts) > 1 else {}, "chosen": chosen, "label_class": label_class}


@register.inclusion_tag("corpus/articles/language_options.html")
def language_options(chosen: Language | None = None) -> dict[str, Any]:
    """The options of a `select` among all languages."""
    return {"languages": [*all_languages(), UNKNOWN], "chosen": chosen}
