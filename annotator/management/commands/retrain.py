from typing import Any

from django.core.management import CommandError, CommandParser

from annotator import worker
from annotator.management.base import ProjectCommand
from annotator.models import Job
from annotator.services.learning import fitting, training, versions
from ml.store.manifest import Manifest
from ml.text.languages import Language


class Command(ProjectCommand):
    help = "Train a new version, score it beside the active one, and activate it unless that speaks against it."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--recipe", metavar="NAME", help="default: the Models page’s")

    def handle(self, *, recipe: str | None, project: str | None, **options: Any) -> None:
        target = self.project(project)
        plan = training.plan(target)
        if plan.obstacle:
            raise CommandError(plan.obstacle)
        if plan.missing:
            self.stdout.write(
                f"No label yet for: {'; '.join(target.codebook.techniques[t].name for t in plan.missing)}."
            )
        if starter_job := versions.ensure_starter(send=False, at_once=True):
            self.run_job(starter_job)
        if fitting_job := fitting.ensure_own_starter(target, send=False, at_once=True):
            self.run_job(fitting_job)
        recipe = recipe or training.default_recipe(target, worker.device())
        job = self.run_job(training.start_training(project=target, user=None, recipe=recipe, send=False))
        if job.state != Job.State.DONE:
            raise CommandError(job.error or "The training was cancelled.")

        version = job.version
        self.stdout.write(f"Trained {version} on {version.labels} labels.")
        if (scores := version.scores) and scores.get("articles"):
            self.stdout.write(
                f"Micro-F1 {100 * scores['new']['f1']:.1f}, against {100 * scores['active']['f1']:.1f} for "
                f"{version.compared_with}, on {scores['labels']} held-out labels ({scores['method']})."
            )
        for code, one in (scores or {}).get("languages", {}).items():
            self.stdout.write(
                f"In {Language(code)}: {100 * one['f1']:.1f}, against {100 * one['commonest_f1']:.1f} for always "
                f"naming the commonest technique, on {one['labels']} held-out labels ({one['method']})."
            )
        if no_finder := Manifest.read(version.folder).no_finder:
            self.stdout.write(no_finder)
        self.stdout.write(f"{version.verdict} Active now: {versions.active_version(target)}.")
