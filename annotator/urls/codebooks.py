"""The addresses of the guideline, and of editing a project's codebook."""

from django.urls import URLPattern, path

from annotator.views.codebooks import editing, reading, undecided

urlpatterns: list[URLPattern] = [
    path("projects/<int:pk>/guideline/", reading.guideline, name="guideline"),
    path("projects/<int:pk>/codebook/history/", reading.history, name="codebook-history"),
    path("projects/<int:pk>/codebook/file/", reading.download, name="codebook-file"),
    path("projects/<int:pk>/codebook/", editing.page, name="codebook"),
    path("projects/<int:pk>/codebook/change/", editing.change, name="change-codebook"),
    path("projects/<int:pk>/codebook/undecided/", undecided.page, name="undecided"),
    path("work/<int:pk>/decide/", undecided.decide, name="decide"),
    path("work/<int:pk>/example/", editing.make_example, name="make-example"),
]
