"""The codebook that an editor's page has, which an admin may have changed since the page was loaded."""

from collections.abc import Iterable
from typing import Any

from django.template.loader import render_to_string

from annotator.models import Project
from annotator.models.codebooks import codebook_of
from annotator.templatetags.editing import of_codebook
from ml.codebooks.codebook import EXITS, Codebook
from ml.codebooks.differences import differences


def seen_by_page(project: Project, hash: str) -> Codebook:
    """The codebook that a request names, if the project has ever had it. Else the project's own."""
    is_earlier = hash not in ("", project.stored_codebook_id) and hash.isalnum()
    return codebook_of(hash) if is_earlier and project.codebook_changes.filter(stored_before=hash) else project.codebook


def looks(codebook: Codebook, used: Iterable[str] = ()) -> dict[str, dict[str, Any]]:
    """What the page calls each technique and exit, and its colour. `used` may name techniques of another codebook."""
    techniques = map(codebook.technique, filter(None, (*codebook.known, *used)))
    found = {t.id: {"tag": t.tag, "name": t.name, "hue": codebook.hue(t.id)} for t in techniques}
    return found | {id: {"tag": exit.name, "name": exit.name} for id, exit in EXITS.items()}


def catch_up(seen: Codebook, now: Codebook) -> dict[str, Any]:
    """The part of an answer that brings a page's codebook up to date. Empty if it is."""
    if seen == now:
        return {}
    changes = render_to_string("labelling/editor/codebook_changes.html", {"differences": differences(seen, now)})
    parts = {
        "offline-panel": of_codebook("labelling/editor/offline_panel.html", now),
        "technique-keys": of_codebook("labelling/editor/technique_keys.html", now),
        "codebook-changes": changes,
    }
    update = {"hash": now.hash, "looks": looks(now), "parts": parts, "interrupts": _layout(seen) != _layout(now)}
    return {"codebook": update}


def _layout(codebook: Codebook) -> list[tuple[str, str, str]]:
    """What each key does."""
    return [(a.question, a.to, codebook.technique(a.to).key) for a in codebook.answers.values()]
