"""The model's pull on people's decisions, measured on blinding trials: suggestions shown or withheld by lot."""

from collections import defaultdict
from operator import itemgetter
from typing import Any

from django.db.models import Count, F, Q

from annotator.models import BlindingTrial, Project, User
from annotator.services.corpus.listing import Listing
from annotator.services.corpus.scope import batches, counted_work, names_of, within
from ml.measures.pull import Pull


def trials(user: User, project: Project, *, person: int | None, withheld: bool | None) -> Listing:
    """The blinding trials, newest article first, since the project's index of articles gives that order."""
    asked = Q(assignments__trials__withheld__in=[False, True] if withheld is None else [withheld])
    found = project.articles.current().filter(asked, Q(assignments__user=person) if person else Q())
    allowed = within(counted_work(user, project), BlindingTrial.objects.all())
    return Listing(found.order_by("-pk", "-assignments__trials"), allowed, "assignments__trials")


def report(user: User | None, project: Project) -> dict[str, Any]:
    work = {pk: about for pk, *about in counted_work(user, project).people().values_list("pk", "article", "user")}
    cells = BlindingTrial.objects.values_list("assignment", "version", "withheld").order_by("assignment")
    counted = cells.annotate(Count("pk"), agreed=Count("pk", filter=Q(decision=F("suggested"))))
    overall = Pull()
    by_person: defaultdict[int, Pull] = defaultdict(Pull)
    for batch in batches(work):
        for pk, version, withheld, count, agreed in counted.filter(assignment__in=batch):
            article, person = work[pk]
            for pull in (overall, by_person[person]):
                pull.add(article, version, withheld=withheld, trials=count, agreed=agreed)
    people = [{"pk": pk, "name": name, **by_person[pk].figures()} for pk, name in names_of(by_person).items()]
    return {"overall": overall.figures(), "people": sorted(people, key=itemgetter("name"))}
