"""What the editor shows of one assignment: its spans as data, and its panel as HTML."""

import hashlib
from collections.abc import Mapping
from itertools import chain, groupby
from typing import Any

from django.template.loader import render_to_string
from django.utils.functional import cached_property

from annotator.models import Annotation, Assignment, Proposal, Suggestion
from annotator.services import access
from annotator.services.labelling import editing, proposals, suggestions
from annotator.services.labelling.suggestions import Adviser, Waiting
from annotator.services.labelling.withholding import Withholding
from annotator.views.labelling.editor_forms import span_in
from annotator.views.labelling.page_codebook import catch_up, seen_by_page
from annotator.views.labelling.panel import Panel
from annotator.views.labelling.work_state import work_state
from annotator.web.request import Request
from ml.text.documents import Span
from ml.text.passages import Excerpt
from ml.text.repeats import repeats


def _stamp(*facts: object) -> str:
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]


class EditorScreen:
    def __init__(
        self, request: Request, work: Assignment, asked: Mapping[str, Any], adviser: Adviser | None = None
    ) -> None:
        """`asked` is from a PanelForm. A save passes its `adviser`, which has read the work already."""
        self.request, self.work, self.article = request, work, work.article
        self.codebook = self.article.project.codebook
        self.seen = seen_by_page(self.article.project, asked.get("codebook", ""))
        self.asked, self.span = asked, span_in(asked)
        self.may_edit = access.may_edit(request.user, work)
        self.editable = self.may_edit and not work.is_submitted
        self.adviser = (
            (adviser or Adviser(Withholding.now(work))) if self.editable else Adviser(Withholding(work, None))
        )
        self.rules, self.version, self.log = self.adviser.rules, self.adviser.version, self.adviser.log
        self.spans = {span: list(rows) for span, rows in groupby(self.log.live, key=lambda row: row.span)}
        self.rows = self.spans.get(self.span, [])

    @cached_property
    def new_offer(self) -> dict[str, Any] | None:
        """The model's proposals, or None if the stamp in the request shows that the page has them."""
        final = _stamp(self.version and self.version.pk, self.rules.comes_first, self.rules.share, self.codebook.hash)
        if self.asked.get("offer") == final:
            return None
        offer = (
            proposals.Offer([]) if self.rules.is_unread else proposals.all_proposed(self.rules)
        )  # the panel says why
        stamp = final if offer.is_final else _stamp(offer)
        found: dict[str, Any] = {"proposals": [proposal._asdict() for proposal in offer.proposals], "stamp": stamp}
        found |= {"isScanned": offer.is_scanned, "isComing": offer.is_coming, "whyNone": offer.why_none}
        return None if self.asked.get("offer") == stamp else found

    @cached_property
    def proposal(self) -> Proposal | None:
        return proposals.find(self.rules, self.span) if not self.rows and self.span.end else None

    @cached_property
    def advice(self) -> Suggestion | Waiting | None:
        if self.proposal:
            return suggestions.suggest_proposed(self.rules, self.proposal)
        if self.editable and self.rows and not self.rows[0].is_rejection:
            # A save writes once: where it has not asked the model itself, the page's next request does.
            return self.adviser.suggest(self.span, ask=self.request.method == "GET")
        if self.editable and not self.rows and self.rules.is_unread:
            return Waiting(self.rules.silence, is_final=True)
        if self.editable and not self.rows and not self.rules.silence:
            return suggestions.obstacle(self.rules.project, self.version)
        return None

    @cached_property
    def stamp(self) -> str:
        """A hash of what the panel depends on, so that a poll can tell whether the panel has changed."""
        advice = self.advice.pk if isinstance(self.advice, Suggestion) else self.advice
        return _stamp(
            self.work.revision,
            self.may_edit,
            self.editable,
            self.version and self.version.pk,
            advice,
            self.codebook.hash,
        )

    def state(self) -> dict[str, Any]:
        state = work_state(self.log) | {"editable": self.editable}
        return state | {"offer": self.new_offer} if self.new_offer else state

    def context(self) -> dict[str, Any]:
        """The template context of the panel and of the action buttons."""
        span, rows, proposal = self.span, self.rows, self.proposal
        names = "article", "work", "may_edit", "editable", "version", "stamp", "codebook"
        context = {name: getattr(self, name) for name in names}
        context["waiting"] = self.advice if isinstance(self.advice, Waiting) else None
        if not rows and not proposal:
            return context

        undecided = [other for other, rows in self.spans.items() if rows[0].kind == Annotation.Kind.OPEN]
        return context | {
            "panel": Panel(self.codebook, span, rows, self.advice, self.asked if self.editable else {}),
            "proposal": proposal,
            "unsuggested": [self.codebook.techniques[id].name for id in self.rules.mapping.unreached],
            "note": rows[0] if rows else None,
            "quote": self.article.text[span.start : span.end],
            "next_undecided": min(undecided, key=lambda other: other.start < span.start, default=None),
            **self._repeats(span),
        }

    def _repeats(self, span: Span) -> dict[str, Any]:
        found = []
        for place in repeats(self.article.text, span, self.article.written_in):
            decided = editing.decided_at(place, chain.from_iterable(self.spans.values()))
            found.append(
                {
                    "span": place,
                    "excerpt": Excerpt.in_sentence(self.article.text, place, self.article.written_in, reach=40),
                    "rows": decided,
                }
            )
        return {"repeats": found, "has_free_repeats": any(not place["rows"] for place in found)}

    def update(self, *, whole: bool) -> dict[str, Any]:
        """The JSON answer to a request: the panel, and the spans if `whole`. An editable page keeps its own buttons."""
        context = self.context()
        update: dict[str, Any] = {"panel": render_to_string("labelling/editor/panel.html", context)}
        if whole or self.new_offer:
            update["state"] = self.state()
            if not self.editable:
                update["actions"] = render_to_string("labelling/editor/actions.html", context, self.request)
        return update | catch_up(self.seen, self.codebook)
