from django.urls import include, path

from annotator.urls import codebooks, corpus, findings, labelling, learning, operations, team
from annotator.views.operations import health

handler500 = "annotator.web.error_pages.server_error"

urlpatterns = [
    path("healthz", health.healthz),
    path("api/", include("annotator.api.urls")),
    *learning.urlpatterns,
    *labelling.urlpatterns,
    *codebooks.urlpatterns,
    *corpus.urlpatterns,
    *team.urlpatterns,
    *findings.urlpatterns,
    *operations.urlpatterns,
]
