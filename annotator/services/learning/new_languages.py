"""Getting suggestions started in a language other than English, and saying how far off they are.

English labels carry over poorly. So a multilingual model is trained as a language's own labels grow, and its output is
shown there once it has beaten the commonest technique on held-out ones.
"""

from contextlib import suppress
from datetime import timedelta

from django.utils import timezone

from annotator.models import Job, ModelVersion, Project
from annotator.services.learning import training, versions
from annotator.services.learning.training_data import LabelCount, labels_by_language, other_languages
from ml.errors import Refusal
from ml.measures.by_language import FIRST_TRY, GROWTH
from ml.measures.held_out import ENOUGH_ARTICLES
from ml.recipes import QUICK_MULTILINGUAL, quick_recipe
from ml.text.languages import ENGLISH, Language

RETRY_AFTER = timedelta(hours=1)  # a try that has failed, as when the encoder could not be downloaded


def _last_try(project: Project) -> Job | None:
    return project.jobs.filter(kind=Job.Kind.TRAIN, params__has_key="languages").first()


def _labels_needed(last: Job | None, language: Language) -> int:
    tried = last.params["languages"].get(language.code, 0) if last and last.state != Job.State.FAILED else 0
    return max(FIRST_TRY, round(GROWTH * tried))


def _is_due(last: Job | None, language: Language, count: LabelCount) -> bool:
    return count.articles >= ENOUGH_ARTICLES and count.labels >= _labels_needed(last, language)


def _is_resting(last: Job | None) -> bool:
    failed_at = last.finished_at if last and last.state == Job.State.FAILED else None
    return failed_at is not None and failed_at > timezone.now() - RETRY_AFTER


def train_where_due() -> None:
    for project in Project.objects.filter(is_reference=False, archived=False).exclude(
        suggestions=Project.Suggestions.NEVER
    ):
        if not (languages := other_languages(project.articles.all())):
            continue
        active, last = versions.active_version(project), _last_try(project)
        counts = labels_by_language(project, [one for one in languages if not (active and active.serves(one))])
        is_due = any(_is_due(last, *one) for one in counts.items())
        if is_due and not _is_resting(last) and training.may_start_by_itself(project):
            with suppress(Refusal):  # all of the labels are held out
                training.start_training(project=project, user=None, recipe=QUICK_MULTILINGUAL, cause=training.LANGUAGE)


def is_unread(version: ModelVersion | None, language: Language) -> bool:
    """Whether the model gives nothing in a language. Where there is none yet, the starter is on its way."""
    return not version.serves(language) if version else language != ENGLISH


def why_unread(project: Project, version: ModelVersion | None, language: Language) -> str:
    """Why there are no suggestions in a language that `is_unread`, and what would bring them."""
    if not language:
        return "The model cannot read a text whose language is unknown. A reviewer can set the article’s language."
    if not quick_recipe(multilingual=True).can_read(language):
        return f"No model here can read {language}, so label by hand. A reviewer can correct a wrong language."
    if language == ENGLISH:
        return f"{version} cannot read English. An admin can activate another version on the Models page."
    return f"The model cannot read {language} well enough yet. {_outlook(project, language)}"


def _outlook(project: Project, language: Language) -> str:
    last, count = _last_try(project), labels_by_language(project, [language]).get(language, LabelCount(0, 0))
    if last and not last.is_finished:
        return "A model is being trained on your labels now."
    if last and _is_resting(last):
        return f"Training a model for it failed, and will be tried again. {last.error}"
    if (able := _able_version(project, language)) is not None:
        return f"An admin can activate {able}, which can."
    if project.is_reference:
        return "An admin can train one on the Models page."
    said = ["Suggestions begin by themselves once a model does better than always naming the commonest technique."]
    tried = project.versions.filter(job=last).first() if last else None
    if tried and (scores := (tried.scores or {}).get("languages", {}).get(language.code)):
        lead = ", a lead that could be chance" if scores["f1"] > scores["commonest_f1"] else ""
        said.append(f"The last was right {scores['f1']:.0%} of the time, against {scores['commonest_f1']:.0%}{lead}.")
    if _is_due(last, language, count):
        return " ".join([*said, "The next try is about to start."])
    needed = f"{_labels_needed(last, language):,} labels in {ENOUGH_ARTICLES} or more submitted articles"
    return " ".join([*said, f"The next try is at {needed}. So far there are {count.labels:,} in {count.articles:,}."])


def _able_version(project: Project, language: Language) -> ModelVersion | None:
    stored = project.versions.filter(removed_at=None, damage=None).defer("scores")
    return next((v for v in stored if v.serves(language) and not versions.why_unfit(v.codebook, project)), None)
