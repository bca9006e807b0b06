"""How right the suggestions are that a real worker gives with a model, on PTC dev."""

import os
from functools import partial

import django

from benchmarks import corpus
from benchmarks.accuracy import Case, describe
from benchmarks.harness import wait_for
from benchmarks.setting_up import with_model
from ml.text.documents import Document, Span


def suggestions_for(document: Document) -> list[Case]:
    from annotator.models import Article, Assignment, Suggestion, User
    from annotator.services.labelling import article_status, editing, suggestions
    from annotator.services.labelling.withholding import Withholding

    def shown(work: Assignment, span: Span) -> Suggestion | None:
        offer = suggestions.Adviser(Withholding.now(work)).suggest(span)
        return offer if isinstance(offer, Suggestion) else None

    user = User.objects.get_or_create(username="benchmark")[0]
    work = article_status.own_assignment(article=Article.objects.get(public_id=document.id), user=user)
    for span in document.spans:
        editing.mark_span(editing.Change(work, user), span=span, quote=document.text[span.start : span.end])
    return [Case(gold, wait_for(partial(shown, work, span)).techniques) for span, gold in document.techniques.items()]


def main() -> None:
    with with_model(__doc__) as server:
        server.command("import_articles", corpus.folder() / "dev-articles")
        os.environ.update(PROPAGANDA_DATA=str(server.folder), DJANGO_SETTINGS_MODULE="propaganda_app.settings")
        django.setup()
        with server:
            articles = [suggestions_for(document) for document in corpus.split("dev") if document.labels]
    describe("through the worker, on dev", articles)


if __name__ == "__main__":
    main()
