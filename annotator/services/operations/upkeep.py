"""The upkeep that `serve` or `sweeper` does every few seconds. Several may do it at once."""

import logging
from collections.abc import Callable

from django.db import connection

from annotator.services.corpus import imports
from annotator.services.findings import project_reading
from annotator.services.jobs import sweeper
from annotator.services.learning import fitting, new_languages, ranking, training, versions
from annotator.services.operations import storage
from annotator.services.team import closing
from propaganda_app import celery

logger = logging.getLogger(__name__)

SECONDS_BETWEEN = 3
STEPS: list[Callable[[], object]] = [
    sweeper.sweep,
    versions.ensure_starter,
    imports.clear_finished_uploads,
    celery.purge_delivered,
    fitting.fit_where_due,
    new_languages.train_where_due,
    training.retrain_where_due,
    ranking.rank_where_due,
    project_reading.read_where_due,
    closing.go_on_deleting,
    storage.tidy,
]
_failing: set[Callable[[], object]] = set()


def begin() -> None:
    celery.declare_queues()
    versions.ensure_starter(at_once=True)


def sweep() -> None:
    """Run every step once. One that fails holds up no other, and is logged once for as long as it keeps failing."""
    for step in STEPS:
        try:
            step()
        except Exception as error:
            if step not in _failing:
                logger.warning("The sweeper will try %s again: %s: %s", step.__name__, type(error).__name__, error)
            _failing.add(step)
            connection.close()
        else:
            _failing.discard(step)
