"""The addresses of the editor."""

from django.urls import URLPattern, path

from annotator.views.labelling import choosing_work, editor, precedents

urlpatterns: list[URLPattern] = [
    path("work/<int:pk>/submitted/", choosing_work.submitted, name="submitted"),
    path("articles/<int:pk>/", editor.editor, name="editor"),
    path("work/<int:pk>/panel/", editor.panel, name="panel"),
    path("work/<int:pk>/edit/", editor.edit, name="edit"),
    path("work/<int:pk>/precedents/", precedents.precedents_for, name="precedents"),
]
