"""schemathesis against the whole API, on a project with something of everything in it.

For a longer run with new seeds: FUZZ_EXAMPLES=200 pytest tests/api/test_schema.py
"""

import os

import pytest
import schemathesis
from django.core import signals
from django.core.management import call_command
from django.core.wsgi import get_wsgi_application
from django.db import close_old_connections, transaction
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.errors import FailureGroup

from annotator.models import Job
from annotator.services.corpus import imports
from annotator.services.labelling import editing
from annotator.services.team import queue, tokens
from tests.annotator.conftest import TEXT, change, label
from tests.api.conftest import passage

pytestmark = pytest.mark.both_modes

CODEBOOK_IDS = {"technique": "Doubt", "replaces": "Slogans", "answers": ["target"]}
EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", 0))


def test_the_schema_is_valid_and_has_no_guesses(tmp_path):
    from drf_spectacular.management.commands.spectacular import Command

    call_command(Command(), "--validate", "--fail-on-warn", "--file", tmp_path / "schema.yaml")


@pytest.fixture
def api(settings):
    settings.API_RATE = 10**6
    for signal in (signals.request_started, signals.request_finished):  # it would end the test's transaction
        signal.disconnect(close_old_connections)
    api = schemathesis.openapi.from_wsgi("/api/v1/schema/", get_wsgi_application())
    api.config.generation.update(with_security_parameters=False)
    yield api
    for signal in (signals.request_started, signals.request_finished):
        signal.connect(close_old_connections)


@pytest.fixture
def ids(project, article, admin, annotator, starter, workers):
    other = imports.add_pasted(project=project, user=admin, text="Another plot", metadata={"outlet": "Post"})[0]
    label(settled := queue.take(article=other, user=annotator), "plot", "Slogans")
    editing.submit(change(settled))
    label(own := queue.take(article=article, user=admin), "vile", "Doubt")
    upload = Job.objects.filter(kind="import").first().pk
    found = {"project": project.pk, "article": article.pk, "assignment": own.pk, "version": starter.pk}
    return found | {"job": upload, "upload": upload, "analysis": project.jobs.create(kind="analyse", user=admin).pk}


@pytest.mark.slow_on_postgresql
def test_no_request_gets_a_500_or_an_answer_outside_the_schema(api, ids, admin):
    headers, statuses, failures = {"Authorization": f"Bearer {tokens.make(user=admin, name='Fuzz')}"}, [], {}

    def fuzz(operation, mode):
        # Random ids and quotes would hardly ever get past the first check.
        known = {parameter.name: ids[parameter.name] for parameter in operation.path_parameters}

        @settings(max_examples=EXAMPLES or 3, derandomize=not EXAMPLES, phases=[Phase.generate])
        @given(operation.as_strategy(generation_mode=mode, path_parameters=known), st.booleans())
        def run(case, misquotes):
            if (
                mode == GenerationMode.POSITIVE
                and not misquotes
                and isinstance(case.body, dict)
                and "start" in case.body
            ):
                case.body = case.body | passage(TEXT, "vile")
            for sent in (case.query, case.body) if mode == GenerationMode.POSITIVE else ():
                if isinstance(sent, dict):  # the schema cannot list a project's own ids
                    sent.update({name: id for name, id in CODEBOOK_IDS.items() if name in sent})
            if case.media_type == "multipart/form-data" and "''" in repr(case.body):
                return  # Django loses an empty part as werkzeug, and no real client, encodes it
            with transaction.atomic():
                try:
                    statuses.append((operation.label, case.call_and_validate(headers=headers).status_code))
                except FailureGroup as group:
                    failures.setdefault(f"{operation.label}: {group.exceptions[0].title}", group.message)
                transaction.set_rollback(True)

        run()

    for operation in (found.ok() for found in api.get_all_operations()):
        fuzz(operation, GenerationMode.POSITIVE)
        if operation.body or operation.query:
            fuzz(operation, GenerationMode.NEGATIVE)

    succeeded = {label for label, status in statuses if status < 300}
    print(f"{len(statuses)} requests; {len(succeeded)} of {len(dict(statuses))} operations succeeded at least once")
    assert not failures, "\n\n".join(f"{name}\n{report}" for name, report in failures.items())
    assert len(succeeded) >= 35
