"""The API's addresses."""

from django.urls import path, re_path

from annotator.api import errors, schema
from annotator.api.corpus import articles, exports, imports
from annotator.api.endpoint import Endpoint
from annotator.api.findings import findings
from annotator.api.jobs import jobs
from annotator.api.labelling import annotations, assignments, suggestions, taxonomy
from annotator.api.learning import versions
from annotator.api.team import projects

PROJECT, ARTICLE = "projects/<int:project>/", "articles/<int:article>/"
WORK, VERSION = "assignments/<int:assignment>/", f"{PROJECT}models/<int:version>/"

ENDPOINTS: dict[str, type[Endpoint]] = {
    "me/": projects.Self,
    "projects/": projects.Projects,
    PROJECT: projects.OneProject,
    "taxonomy/": taxonomy.Tree,
    f"{PROJECT}articles/": articles.Articles,
    ARTICLE: articles.OneArticle,
    f"{PROJECT}assignments/": assignments.Assignments,
    f"{PROJECT}next/": assignments.Next,
    f"{ARTICLE}take/": assignments.Take,
    f"{ARTICLE}skip/": assignments.SkipArticle,
    WORK: assignments.OneAssignment,
    f"{WORK}submit/": assignments.Submit,
    f"{WORK}reopen/": assignments.Reopen,
    f"{WORK}undo/": assignments.Undo,
    f"{WORK}redo/": assignments.Redo,
    f"{WORK}html/": assignments.Page,
    f"{PROJECT}annotations/": annotations.Annotations,
    f"{WORK}annotations/": annotations.Annotate,
    f"{WORK}annotations/move/": annotations.MoveSpan,
    f"{WORK}annotations/note/": annotations.NoteSpan,
    f"{WORK}annotations/delete/": annotations.DeleteSpan,
    f"{WORK}suggestion/": suggestions.Suggest,
    f"{WORK}proposals/": suggestions.Proposals,
    f"{WORK}proposals/accept/": suggestions.Accept,
    f"{PROJECT}analyses/": suggestions.Analyses,
    "analyses/<int:analysis>/": suggestions.OneAnalysis,
    f"{PROJECT}imports/": imports.Imports,
    "imports/<int:upload>/": imports.OneImport,
    "imports/<int:upload>/again/": imports.Again,
    "imports/<int:upload>/take-back/": imports.TakeBack,
    f"{PROJECT}export/": exports.Export,
    f"{PROJECT}export/summary/": exports.Summary,
    f"{PROJECT}findings/": findings.Findings,
    f"{PROJECT}findings/model-spans/": findings.ModelSpans,
    f"{PROJECT}jobs/": jobs.Jobs,
    "jobs/<int:job>/": jobs.OneJob,
    "jobs/<int:job>/cancel/": jobs.Cancel,
    f"{PROJECT}training/": versions.Training,
    f"{PROJECT}models/": versions.Versions,
    VERSION: versions.OneVersion,
    f"{VERSION}activate/": versions.Activate,
    f"{VERSION}download/": versions.Weights,
}

urlpatterns = [
    *(path(f"v1/{route}", endpoint.as_view()) for route, endpoint in ENDPOINTS.items()),
    path("v1/schema/", schema.openapi, name="api-schema"),
    path("v1/docs/", schema.reference, name="api-docs"),
    re_path("", errors.unknown_route),
]
