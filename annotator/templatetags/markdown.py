"""Users' text in a Markdown file."""

import re

from django import template
from django.utils.safestring import SafeString

register = template.Library()


@register.filter
def plain(text: object) -> SafeString:
    """On one line, and with a backslash before whatever Markdown would take for markup, HTML or a table's rule."""
    return SafeString(re.sub(r"[\\`*_\[\]<>|&~#$]", r"\\\g<0>", " ".join(str(text).split())))
