"""Importing files, reading an import's report, running it again and taking it back."""

from dataclasses import asdict
from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from annotator import models
from annotator.api.endpoint import Answer, Endpoint, Output, UploadEndpoint, operation
from annotator.api.fields import Flag, Input, Names, Text
from annotator.api.jobs.jobs import Job
from annotator.formats.readers.dates import ORDERS
from annotator.services.corpus import imports


def _counts(about: str) -> serializers.DictField:
    return serializers.DictField(child=serializers.IntegerField(), help_text=about)


def date_order_field() -> serializers.ChoiceField:
    about = "For a date such as 01/02/2024 that no other date decides. Left out, it stays as it is written."
    return serializers.ChoiceField(ORDERS, required=False, help_text=about)


class ImportProblem(Output):
    name = serializers.CharField(help_text="Of the file.")
    line = serializers.IntegerField(default=0, help_text="0 for the whole file.")
    cause = serializers.CharField()
    refused = serializers.BooleanField(help_text="Else it was skipped, as never meant to be an article.")


class Table(Output):
    name = serializers.CharField()
    columns = serializers.ListField(child=serializers.CharField())
    column = serializers.CharField(help_text="The one read as the text. Empty where you must pick it.")


class Report(Output):
    imported = serializers.IntegerField(help_text="New articles.")
    known = serializers.IntegerField(help_text="Articles that were there already.")
    labels = serializers.IntegerField()
    gold = serializers.IntegerField(help_text="How many of the labels are gold.")
    differing = serializers.IntegerField(help_text="Articles whose labels were left out: see `earlier_labels`.")
    replaced = serializers.IntegerField(help_text="Labels from earlier uploads that were removed.")
    overruled = serializers.IntegerField(help_text="Labels left out, because a person has corrected their passage.")
    mended = serializers.IntegerField(help_text="Articles whose garbled characters were mended.")
    garbled = serializers.IntegerField(
        help_text="Articles that stay garbled, mostly because offsets depend on their text."
    )
    corrected = serializers.IntegerField(help_text="Articles whose title or metadata it corrected.")
    reprinted = serializers.IntegerField(
        help_text="Those that now count for another outlet too: see `earlier_metadata`."
    )
    unclear_dates = serializers.IntegerField(help_text="Dates that were kept as written: see `date_order`.")
    copies = serializers.IntegerField(help_text="New articles that are near-duplicates.")
    skipped = serializers.IntegerField()
    refused = serializers.IntegerField(help_text="Check it: an import can be `done` and have refused some or all.")
    taken_back = serializers.BooleanField()
    removed = serializers.IntegerField(help_text="Articles, by taking it back.")
    archived = serializers.IntegerField(help_text="Those archived instead, because someone had worked on them.")
    shared = serializers.IntegerField(help_text="Those that stay, because another upload brought them too.")
    left = serializers.IntegerField(help_text="Those that others have worked on, which only an admin can take back.")
    withdrawn = serializers.IntegerField(help_text="Labels taken back from articles that stay.")
    restored = serializers.IntegerField(help_text="Labels that it had replaced, and that were put back.")
    ruled_on = serializers.IntegerField(help_text="Submissions that stay, because a gold rests on them.")
    authors = _counts("Articles by the name of who labelled them.")
    problems = ImportProblem(many=True)
    notes = serializers.ListField(child=serializers.CharField())
    unknown_techniques = _counts("Names to map or ignore, with how often each occurs.")
    tables = Table(many=True)


class Import(Job):
    report = serializers.SerializerMethodField()

    @extend_schema_field(Report)
    def get_report(self, job: models.Job) -> Any:
        return Report(asdict(imports.Report(**job.report))).data


class ImportOptions(Input):
    gold = Flag(required=False, help_text="Whether labels count as gold. By default they do for reviewers and admins.")
    text_column = Text(required=False, allow_blank=True, max_length=200, help_text="Of tables. By default it is found.")
    earlier_labels = serializers.ChoiceField(
        imports.EARLIER_LABELS,
        required=False,
        help_text="Where an earlier upload gave an article other labels by the same author, or other gold. "
        "By default they are kept, and the new ones are left out.",
    )
    earlier_metadata = serializers.ChoiceField(
        imports.EARLIER_METADATA,
        required=False,
        help_text="Where an article is there with another outlet, date or title. By default the files correct it if "
        "they have its id, its address, its file's name or its outlet, and otherwise add a second outlet.",
    )
    date_order = date_order_field()


class NewImport(Input):
    files = serializers.ListField(child=serializers.FileField(allow_empty_file=True), min_length=1)


class Retry(ImportOptions):
    techniques = Names(required=False, help_text="A technique for each unknown name, or an empty string to ignore it.")
    columns = Names(required=False, help_text="The text column of each table, or an empty string to skip the table.")


class Imports(UploadEndpoint):
    @operation({202: Import}, query=ImportOptions, body=NewImport, is_heavy=True)
    def post(self, project: models.Project) -> models.Job:
        """Import files.

        Whatever the upload page takes. Send a folder as a zip. Importing a file again adds nothing twice.
        """
        upload = [(file.name, file.path) for file in self.body["files"]]
        options = imports.Options(**self.query)
        return imports.start_import(project=project, user=self.user, upload=upload, received=True, options=options)


class OneImport(Endpoint):
    @operation({200: Import})
    def get(self, upload: models.Job) -> models.Job:
        """Get an import's report."""
        return upload


class Again(Endpoint):
    @operation({202: Import}, body=Retry, is_heavy=True)
    def post(self, upload: models.Job) -> models.Job:
        """Run an import again.

        On the same files, to finish one that stopped, or with the answers that its report asks for.
        """
        return imports.import_again(job=upload, user=self.user, options=imports.Options(**self.body))


class TakeBack(Endpoint):
    @operation({200: Import, 202: Import})
    def post(self, upload: models.Job) -> Answer:
        """Take an import back.

        Removes the articles and labels that no other upload also brought. A large one gets the status 202, and is
        unfinished again until that is done.
        """
        job = imports.take_back(job=upload, user=self.user)
        return Answer(200 if job.is_finished else 202, job)
