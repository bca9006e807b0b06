"""Adding, reading, archiving and deleting articles."""

from django.db.models import Exists, OuterRef, QuerySet
from rest_framework import serializers

from annotator import models
from annotator.api.corpus.imports import date_order_field
from annotator.api.endpoint import Answer, Endpoint, Output, operation
from annotator.api.fields import (
    Flag,
    Input,
    LanguageChoice,
    LanguageCode,
    Names,
    Paged,
    Text,
    require_ids,
    technique_field,
)
from annotator.formats.limits import MAX_CHARACTERS
from annotator.models import Role
from annotator.services import access
from annotator.services.corpus import article_languages, articles, corrections, imports
from ml.errors import Refusal
from ml.text.languages import UNKNOWN


class Source(Output):
    name = serializers.CharField(help_text="Of the file that it came in.")
    id = serializers.CharField(source="external_id", help_text="Its id there; may be empty.")
    metadata = serializers.DictField(help_text="With its outlet as the file spells it, before any merge.")


class ArticleRow(Output):
    id = serializers.IntegerField()
    project = serializers.IntegerField(source="project_id")
    public_id = serializers.CharField(help_text="Its id in exports.")
    title = serializers.CharField()
    status = serializers.ChoiceField(models.Article.Status.values)
    split = serializers.ChoiceField(models.Article.Split.values)
    archived = serializers.BooleanField()
    length = serializers.IntegerField(help_text="In code points.")
    language = LanguageCode(help_text="An ISO 639-1 code; null if it is unknown.")
    words = serializers.IntegerField()
    story = serializers.IntegerField(allow_null=True, help_text="The same for near-duplicates; null if it has none.")
    is_copy = serializers.BooleanField(help_text="An earlier article has its story.")
    sources = Source(many=True)
    created_at = serializers.DateTimeField()


class Article(ArticleRow):
    text = serializers.CharField()


class ArticleFilter(Paged):
    status = serializers.ChoiceField(models.Article.Status.values, required=False)
    split = serializers.ChoiceField(models.Article.Split.values, required=False)
    archived = Flag(default=False)
    language = LanguageChoice(required=False, help_text="A code such as `pl`, or `unknown`.")
    public_id = Text(required=False, max_length=40)
    q = Text(
        required=False,
        max_length=200,
        help_text="All these words, in the text or a file's name; the last may be unfinished. "
        "Or a phrase in quotation marks, or an id.",
    )
    technique = technique_field("With such a label among those that you may see.")


class NewArticle(Input):
    text = Text(max_length=MAX_CHARACTERS, help_text="It is stored exactly, with its white space and line ends.")
    id = Text(required=False, max_length=200, help_text="Your own id for it.")
    language = LanguageChoice(required=False, help_text="A code such as `pl`. Left out, it is detected.")
    metadata = Names(required=False, help_text="Such as `outlet` and `date`. At most 1,000 names of 200 characters.")
    date_order = date_order_field()


class ArticleChange(Input):
    archived = Flag(required=False, help_text="An archived article leaves the list, the queue, exports and training.")
    language = LanguageChoice(required=False, allow_null=True, help_text="A code such as `pl`; null if it is unknown.")
    title = Text(required=False, max_length=200)
    metadata = Names(required=False, help_text="Fields to set in all its sources. An empty string removes one.")


class Articles(Endpoint):
    @operation(page=ArticleRow, query=ArticleFilter)
    def get(self, project: models.Project) -> QuerySet[models.Article]:
        """List articles."""
        require_ids(self.query, technique=project.codebook.known)
        found = project.articles.in_language(self.query.get("language")).defer("text").prefetch_related("sources")
        if self.query["archived"]:
            found = found.filter(passage=None)
        if "q" in self.query:
            found = found.matching(self.query["q"])
        if "technique" in self.query:
            work = access.visible_work(self.user, project).filter(article=OuterRef("pk"))
            labelled = work.filter(annotations__technique=self.query["technique"], annotations__removed_in=None)
            found = found.filter(Exists(labelled))
        return self.filtered(found, **{name: name for name in ("status", "split", "archived", "public_id")})

    @operation({201: Article, 200: Article}, body=NewArticle)
    def post(self, project: models.Project) -> Answer:
        """Add an article.

        The same text twice is one article: the second time, the status is 200. To add many, or labels, import a file.
        """
        about = {"external_id": self.body.get("id", ""), "metadata": self.body.get("metadata", {})}
        about |= {"language": self.body.get("language"), "date_order": self.body.get("date_order", "")}
        try:
            article, is_new = imports.add_text(project=project, user=self.user, text=self.body["text"], **about)
        except Refusal as refusal:
            raise Refusal(f"The article was not added: {refusal}.") from None
        return Answer(201 if is_new else 200, article)


class OneArticle(Endpoint):
    @operation({200: Article})
    def get(self, article: models.Article) -> models.Article:
        """Get an article."""
        return article

    @operation({200: Article}, body=ArticleChange, role=Role.REVIEWER)
    def patch(self, article: models.Article) -> models.Article:
        """Archive or restore an article.

        Or correct its title, its metadata, or its language, which counts its words again. Its text never changes.
        """
        if self.body.keys() & {"title", "metadata"}:
            fields = dict.fromkeys(article.sources.values_list("pk", flat=True), self.body.get("metadata", {}))
            corrections.correct_one(article=article, title=self.body.get("title"), fields=fields)
        if "archived" in self.body:
            articles.set_archived(article=article, archived=self.body["archived"])
        if "language" in self.body:
            language = self.body["language"] or UNKNOWN
            article_languages.correct(project=article.project, articles=[article.pk], language=language)
            article.refresh_from_db(fields=["language", "words"])
        return article

    @operation({204: None}, role=Role.ADMIN)
    def delete(self, article: models.Article) -> None:
        """Delete an article.

        With all work on it, for good. It must be archived first.
        """
        articles.purge(article=article)
