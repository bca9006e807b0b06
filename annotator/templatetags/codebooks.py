"""Template tags for the pages about a codebook."""

from typing import Any

from django import template

from annotator.models import Project, Role, User
from annotator.services import access
from annotator.services.codebooks import undecided

register = template.Library()


@register.simple_tag
def undecided_count(user: User, project: Project) -> int:
    return undecided.waiting(user, project).count()


@register.inclusion_tag("codebooks/tabs.html", takes_context=True)
def codebook_tabs(context: template.Context, title: str) -> dict[str, Any]:
    user, project = context["user"], context["project"]
    return {
        "project": project,
        "title": title,
        "here": context["request"].resolver_match.url_name,
        "is_admin": access.has_role(user, project, Role.ADMIN),
        "undecided": undecided_count(user, project),
    }
