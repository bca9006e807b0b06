"""The addresses of articles, imports, exports and the search."""

from django.urls import URLPattern, path

from annotator.formats.writers import FORMATS
from annotator.views.corpus import articles, corrections, exports, imports, search

urlpatterns: list[URLPattern] = [
    path("", articles.home, name="home"),
    path("projects/<int:pk>/", articles.article_list, name="articles"),
    path("projects/<int:pk>/language/", corrections.correct_languages, name="article-languages"),
    path("projects/<int:pk>/details/", corrections.correct_details, name="articles-details"),
    path("projects/<int:pk>/outlets/", corrections.outlet_list, name="outlets"),
    path("articles/<int:pk>/language/", corrections.correct_language, name="article-language"),
    path("articles/<int:pk>/details/", corrections.details, name="details"),
    path("articles/<int:pk>/archive/", articles.archive, name="archive"),
    path("articles/<int:pk>/purge/", articles.purge, name="purge"),
    path("uploads/room/", imports.room, name="upload-room"),
    path("projects/<int:pk>/add/", imports.add, name="add"),
    path("projects/<int:pk>/add/paste/", imports.paste, name="paste"),
    path("projects/<int:pk>/add/files/", imports.upload, name="upload"),
    path("projects/<int:pk>/add/samples/", imports.samples, name="samples"),
    path("projects/<int:pk>/uploads/<int:job>/", imports.report, name="report"),
    path("projects/<int:pk>/uploads/<int:job>/again/", imports.again, name="import-again"),
    path("projects/<int:pk>/uploads/<int:job>/discard/", imports.discard, name="discard-import"),
    path("projects/<int:pk>/uploads/<int:job>/cancel/", imports.cancel, name="cancel-import"),
    path("projects/<int:pk>/uploads/<int:job>/take-back/", imports.take_back, name="take-back"),
    path("projects/<int:pk>/export/", exports.export_page, name="export"),
    *(path(f"projects/<int:pk>/export/{f}/", exports.download, {"format": f}, name=f"export-{f}") for f in FORMATS),
    path("projects/<int:pk>/export/dataset/", exports.download_dataset, name="export-dataset"),
    path("work/<int:pk>/html/", exports.article_page, name="export-html"),
    path("projects/<int:pk>/models/<int:version>/download/", exports.download_model, name="download-model"),
    path("projects/<int:pk>/models/install/", exports.install_model, name="install-model"),
    path("projects/<int:pk>/search/", search.search, name="search"),
]
