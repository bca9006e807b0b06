from annotator.models.articles import Article, Source
from annotator.models.jobs import Job, Worker
from annotator.models.people import Invitation, Membership, Project, Role, User
from annotator.models.suggestions import Prediction, Suggestion
from annotator.models.versions import Activation, ModelVersion, Snapshot
from annotator.models.work import Annotation, Assignment, Edit, Origin

__all__ = [
    "Activation",
    "Annotation",
    "Article",
    "Assignment",
    "Edit",
    "Invitation",
    "Job",
    "Membership",
    "ModelVersion",
    "Origin",
    "Prediction",
    "Project",
    "Role",
    "Snapshot",
    "Source",
    "Suggestion",
    "User",
    "Worker",
]
