"""A project's settled articles as a corpus to publish, with the facts of how they were labelled."""

from collections import Counter
from collections.abc import Iterator

from django.db.models import Count

from annotator.formats.writers import cards, dataset
from annotator.formats.writers.zips import File
from annotator.models import Annotation, ModelVersion, Project, User
from annotator.services import access
from annotator.services.corpus.exports import Export
from annotator.services.corpus.scope import batches, settled_work
from annotator.services.findings import agreement, pull
from ml.errors import Refusal
from ml.text.languages import Language


class Dataset:
    """Of what `user` may see, and only in a `language` if one is given. On the command line there is no user."""

    def __init__(
        self, user: User | None, project: Project, disclosure: dataset.Disclosure, language: Language | None = None
    ) -> None:
        self._user, self._project, self._disclosure = user, project, disclosure
        self.export = Export(project, visible=access.visible_work(user, project), language=language, only_labelled=True)
        if disclosure.comments and not disclosure.text:
            raise Refusal("Comments can quote an article, so they cannot go into a dataset without the text.")
        if not self.export.tally.labelled:
            raise Refusal("A dataset holds finished articles, and there are none yet. Label one and submit it.")

    def files(self) -> Iterator[File]:
        return dataset.files(self.export, self._project.codebook, self._disclosure, self._study())

    def _study(self) -> cards.Study:
        user, project = self._user, self._project
        settled = settled_work(user, project).filter(article__in=project.articles.in_language(self.export.language))
        is_gold = dict(settled.values_list("article", "is_gold"))
        submitted = agreement.people_of(user, project).submissions().values_list("pk", "article", "user")
        work = [row for row in submitted if row[1] in is_gold]
        people = Counter(article for _, article, _ in work)
        kinds = (
            ("direct", "checked", "compared")[min(people[pk], 2)] if gold else "single" for pk, gold in is_gold.items()
        )
        suggested = Counter[int]()
        for batch in batches(row[0] for row in work):
            labels = Annotation.objects.live().labels().filter(assignment__in=batch).exclude(suggestion=None).order_by()
            suggested.update(dict(labels.values_list("suggestion__prediction__version").annotate(Count("pk"))))
        return cards.Study(
            title=project.name,
            people=len({row[2] for row in work}),
            settled=Counter(kinds),
            suggested={
                str(one): suggested[one.pk] for one in ModelVersion.objects.filter(pk__in=list(suggested)).reverse()
            },
            pull=pull.report(user, project)["overall"]["pull"],
            agreement=agreement.report(user, project)["overall"],
            gamma=agreement.gamma_of(user, project),
            withheld=self.export.tally.withheld,
        )
