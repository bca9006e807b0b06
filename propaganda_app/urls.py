from django.contrib.auth.views import LoginView, LogoutView
from django.urls import path

from annotator.views import articles, editor, exports, health, imports, people, versions

urlpatterns = [
    path("", articles.home, name="home"),
    path("healthz", health.healthz),
    path("sign-in/", LoginView.as_view(template_name="people/sign_in.html"), name="sign-in"),
    path("sign-out/", LogoutView.as_view(), name="sign-out"),
    path("join/<str:token>/", people.join, name="join"),
    path("projects/<int:pk>/", articles.article_list, name="articles"),
    path("projects/<int:pk>/next/", articles.next_article, name="next"),
    path("projects/<int:pk>/add/", imports.add, name="add"),
    path("projects/<int:pk>/add/paste/", imports.paste, name="paste"),
    path("projects/<int:pk>/add/files/", imports.upload, name="upload"),
    path("projects/<int:pk>/add/samples/", imports.samples, name="samples"),
    path("projects/<int:pk>/uploads/<int:job>/", imports.report, name="report"),
    path("projects/<int:pk>/uploads/<int:job>/cancel/", imports.cancel, name="cancel-import"),
    path("projects/<int:pk>/uploads/<int:job>/take-back/", imports.take_back, name="take-back"),
    path("projects/<int:pk>/export/", exports.export_page, name="export"),
    path("projects/<int:pk>/export/jsonl/", exports.download_jsonl, name="export-jsonl"),
    path("projects/<int:pk>/export/ptc/", exports.download_ptc, name="export-ptc"),
    path("projects/<int:pk>/models/", versions.version_list, name="models"),
    path("projects/<int:pk>/models/<int:version>/", versions.version_detail, name="version"),
    path("projects/<int:pk>/models/<int:version>/activate/", versions.activate, name="activate"),
    path("projects/<int:pk>/retrain/", versions.retrain, name="retrain"),
    path("projects/<int:pk>/training/<int:job>/", versions.training_run, name="training"),
    path("projects/<int:pk>/training/<int:job>/cancel/", versions.cancel, name="cancel-training"),
    path("projects/<int:pk>/people/", people.members, name="people"),
    path("articles/<int:pk>/", editor.editor, name="editor"),
    path("articles/<int:pk>/archive/", articles.archive, name="archive"),
    path("articles/<int:pk>/purge/", articles.purge, name="purge"),
    path("work/<int:pk>/panel/", editor.panel, name="panel"),
    path("work/<int:pk>/edit/", editor.edit, name="edit"),
]
