"""Template tags for the editor and the guideline."""

from functools import lru_cache
from typing import Any

from django import template
from django.conf import settings
from django.template.loader import render_to_string
from django.templatetags.static import static
from django.utils.crypto import salted_hmac
from django.utils.html import escape, format_html
from django.utils.safestring import SafeString, mark_safe

from annotator.models import User
from ml.codebooks.codebook import Codebook

register = template.Library()


def outline(codebook: Codebook, node: str = "") -> dict[str, Any]:
    """The whole tree, for the guideline and for the panel while no span is selected."""
    question = codebook.questions[node or codebook.root]
    branches = [
        {"answer": answer, "below": outline(codebook, answer.to) if answer.to in codebook.questions else None}
        for answer in question.answers
    ]
    return {"question": question, "branches": branches}


@register.simple_tag
@lru_cache(maxsize=128)
def of_codebook(name: str, codebook: Codebook) -> SafeString:
    """Include a template that depends on the codebook alone. It is rendered once for each."""
    return render_to_string(name, {"codebook": codebook, "node": outline(codebook)})


@register.simple_tag
def direct_keys(request: str, codebook: Codebook) -> SafeString:
    """The buttons behind the techniques' shortcut keys. They are rendered once, and `request` is put into each."""
    buttons = of_codebook("labelling/editor/direct.html", codebook)
    return mark_safe(buttons.replace('data-post="', f'data-post="{escape(request)}&amp;'))


@register.filter
def outbox_of(user: User) -> str:
    """The name under which a browser keeps unsent changes. It differs for each account and each installation."""
    return salted_hmac("outbox", str(user.pk), settings.INSTANCE_SECRET).hexdigest()[:16]


@register.simple_tag(takes_context=True)
def catch_up(context: template.Context) -> str:
    """The script with which any page sends changes that the editor left unsent."""
    user = context.get("user")
    if not (user and user.is_authenticated):
        return ""
    script = static("js/editor/catch-up.js")
    return format_html(
        '<meta name="outbox" content="{}"><script src="{}" type="module"></script>', outbox_of(user), script
    )
