"""The end of a retraining: storing the new version, and deciding whether it takes over from the active one."""

from copy import copy

from annotator.db import locks
from annotator.models import Job, ModelVersion, Project
from annotator.services.jobs import jobs
from annotator.services.learning import versions
from annotator.services.learning.new_languages import is_unread
from ml.codebooks.mapping import mapping
from ml.measures import succession
from ml.measures.succession import Verdict


def conclude(*, job: Job, project: Project, version: ModelVersion) -> None:
    """Keep the new version, and activate it if it has a claim to be. The job ends with the version that names it."""
    with locks.project(project.pk):
        jobs.record(job)
        project.refresh_from_db(fields=["stored_codebook"])
        added = versions.add_version(copy(version))  # so that this can be repeated after a rollback
        takes_over, *said = _verdict(job, project, added)
        added.verdict, added.took_over = " ".join(filter(None, said)), takes_over
        added.save(update_fields=["verdict", "took_over"])
        if takes_over:
            versions.activate(project=project, version=added, user=None)
        if added.job_id:
            jobs.finish(job, Job.State.DONE, report={"took_over": takes_over}, losses=job.losses)
        else:
            jobs.record(job, params=job.params | {"first": added.pk})


def _verdict(job: Job, project: Project, new: ModelVersion) -> Verdict:
    active = versions.active_version(project)
    if new.scores and new.compared_with_id:
        verdict = succession.judge(new.scores)
    else:
        verdict = Verdict(False, new.verdict, "You can activate it yourself.")
    if gained := _languages(project, new, beyond=active):
        compared = verdict.reason if new.scores and new.scores.get("articles") else ""
        verdict = Verdict(True, f"It is of use in {gained}. {compared}".strip())
    elif not verdict.takes_over and (advantage := _other_advantage(job, project, new, active)):
        verdict = Verdict(True, f"{verdict.reason} {advantage}")
    if verdict.takes_over and (hindrance := _hindrance(job, project, new, active)):
        return Verdict(False, f"{verdict.reason} But {hindrance}.")
    return verdict


def _languages(project: Project, version: ModelVersion | None, *, beyond: ModelVersion | None) -> str:
    """The names of the project's languages in which one version gives suggestions, and the other does not."""
    only = (one for one in project.articles.by_language() if is_unread(beyond, one) and not is_unread(version, one))
    return ", ".join(map(str, only))


def _gaps(version: ModelVersion, project: Project) -> set[str]:
    into = mapping(version.codebook, project.codebook)
    return {*into.unreached, *into.blurred}


def _other_advantage(job: Job, project: Project, new: ModelVersion, active: ModelVersion | None) -> str:
    """Why a version should take over without having proved better. Empty if it should not."""
    if active is None:
        return "It is the only model that fits the codebook."
    if new.scores and succession.is_likely_worse(new.scores):
        return ""
    if not (new.scores and new.scores.get("gain_interval")) and 2 * new.labels < active.labels:
        return ""  # a few labels must not push out an installed model that learned from thousands
    if _gaps(new, project) - _gaps(active, project):
        return ""
    if _gaps(active, project) - _gaps(new, project):
        return f"It knows techniques that {active} does not."
    return "It has learned the labels as the codebook has them today." if job.params.get("follows_codebook") else ""


def _hindrance(job: Job, project: Project, new: ModelVersion, active: ModelVersion | None) -> str:
    if not jobs.held(job).filter(cancel_requested=False).exists():
        return "the retraining was cancelled"
    if versions.why_unfit(new.codebook, project):
        return "the project has been given another codebook meanwhile"
    if lost := _languages(project, active, beyond=new):
        return f"it would end the suggestions in {lost}"
    # One starter may have followed another since the comparison.
    rivals = {version for version in (active, new.compared_with) if version and not version.is_starter}
    return "another version was activated meanwhile" if rivals and active != new.compared_with else ""
