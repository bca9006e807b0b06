"""The database's tables. They hold data and named queries, and the services hold the rules."""

from annotator.models import likely_mistakes, reports, reviews, search, tokens
from annotator.models.articles import Article, Source
from annotator.models.assignments import Assignment
from annotator.models.check_samples import CheckSample, Passage
from annotator.models.codebook_changes import CodebookChange, GuidelineReading
from annotator.models.codebooks import StoredCodebook
from annotator.models.damaged_models import DamagedModel
from annotator.models.jobs import Job, Sweeper, Worker
from annotator.models.people import Invitation, Membership, PasswordLink, Project, Role, User
from annotator.models.suggestions import BlindingTrial, Embedding, Prediction, Proposal, ProposalScan, Suggestion
from annotator.models.versions import Activation, ModelVersion, Snapshot
from annotator.models.work import Annotation, Edit, Origin

__all__ = [
    "Activation",
    "Annotation",
    "Article",
    "Assignment",
    "BlindingTrial",
    "CheckSample",
    "CodebookChange",
    "DamagedModel",
    "Edit",
    "Embedding",
    "GuidelineReading",
    "Invitation",
    "Job",
    "Membership",
    "ModelVersion",
    "Origin",
    "Passage",
    "PasswordLink",
    "Prediction",
    "Project",
    "Proposal",
    "ProposalScan",
    "Role",
    "Snapshot",
    "Source",
    "StoredCodebook",
    "Suggestion",
    "Sweeper",
    "User",
    "Worker",
    "likely_mistakes",
    "reports",
    "reviews",
    "search",
    "tokens",
]
