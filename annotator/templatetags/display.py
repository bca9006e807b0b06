"""Filters and tags that every template has."""

from typing import Any

from django import template
from django.template import defaultfilters
from django.utils.html import format_html
from django.utils.safestring import SafeString

from annotator.models import Project, Role
from annotator.services import access
from annotator.services.codebooks import readings
from ml.codebooks.codebook import Codebook, Technique
from ml.codebooks.starter import Example
from ml.recipes import cost

register = template.Library()
register.filter("about", cost.about)


@register.filter
def truncatechars(text: object, length: int) -> str:
    """Replaces Django's filter, which first normalises the whole text, in quadratic time for piled-up accents."""
    start = str(text)[: 4 * length]
    return str(defaultfilters.truncatechars(start if len(start) < 4 * length else f"{start}…", length))


@register.filter
def technique(id: str, codebook: Codebook) -> Technique:
    return codebook.technique(id)


@register.filter
def names(technique: Technique) -> str:
    """All that a technique can be found by, one on each line."""
    return "\n".join([technique.name, technique.tag, *technique.aliases])


@register.filter
def hue(node: str, codebook: Codebook) -> str:
    """A style that gives an element its branch's colour. A retired technique has none."""
    value = codebook.hue(node)
    return "--chroma: 0" if value is None else f"--hue: {value}; --chroma: 1"


@register.filter
def example(text: str) -> SafeString:
    """A codebook's example as a quotation. Where it comes with its context, its span stands out."""
    parts = Example.parse(text)
    return format_html('<q dir="auto">{}<b>{}</b>{}</q>' if parts.span != text else '<q dir="auto">{1}</q>', *parts)


@register.filter
def as_merged(metadata: dict[str, Any] | None, project: Project) -> dict[str, Any]:
    return project.with_merged_outlet(metadata or {})


@register.filter
def percent(share: float) -> str:
    """A probability as a percentage. It never shows as 0% or 100%, since a model is never certain."""
    return "<1%" if share < 0.005 else ">99%" if share >= 0.995 else f"{share:.0%}"


@register.filter
def points(share: float) -> str:
    return f"{100 * share:.1f}"


@register.inclusion_tag("navigation.html", takes_context=True)
def navigation(context: template.Context, section: str) -> dict[str, Any]:
    user, project = context["user"], context.get("project")
    projects, led = list(access.projects_of(user)), list(access.projects_led_by(user))
    found = {
        "user": user,
        "section": section,
        "csrf_token": context.get("csrf_token"),
        "projects": projects,
        "archived": [one for one in led if one.archived],
        "may_create": bool(led) or access.may_create_projects(user),
    }
    if not isinstance(project, Project):
        return found
    role = access.role_in(user, project)
    return found | {
        "project": project,
        "is_reviewer": role in (Role.REVIEWER, Role.ADMIN),
        "is_admin": role == Role.ADMIN,
        "has_news": readings.last_read(user, project) != project.codebook,
        "has_practice": role == Role.ANNOTATOR and project.articles.exercises().exists(),
    }
