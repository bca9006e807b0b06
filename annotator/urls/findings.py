"""The addresses of the dashboard."""

from django.urls import URLPattern, path

from annotator.views.findings import agreement, agreement_change, dashboard, findings, likely_mistakes, project_passes

urlpatterns: list[URLPattern] = [
    path("projects/<int:pk>/dashboard/", dashboard.overview, name="dashboard"),
    path("projects/<int:pk>/agreement/", agreement.agreement_page, name="agreement"),
    path("projects/<int:pk>/agreement/spans/", agreement.passages, name="passages"),
    path("projects/<int:pk>/agreement/change/", agreement_change.choose, name="choose-agreement-change"),
    path("projects/<int:pk>/agreement/change/<int:number>/", agreement_change.change_page, name="agreement-change"),
    path("projects/<int:pk>/pull/", agreement.pull_page, name="pull"),
    path("projects/<int:pk>/pull/spans/", agreement.trials, name="trials"),
    path("projects/<int:pk>/findings/", findings.findings_page, name="findings"),
    path("projects/<int:pk>/findings/csv/", findings.findings_csv, name="findings-csv"),
    path("projects/<int:pk>/findings/scan/", project_passes.scan, name="scan"),
    path("projects/<int:pk>/mistakes/", likely_mistakes.mistakes, name="mistakes"),
    path("projects/<int:pk>/mistakes/check/", project_passes.audit, name="audit"),
    path("projects/<int:pk>/mistakes/<int:suspect>/dismiss/", likely_mistakes.dismiss, name="dismiss"),
    path("projects/<int:pk>/surveys/<int:job>/", project_passes.progress, name="survey"),
    path("projects/<int:pk>/surveys/<int:job>/cancel/", project_passes.cancel, name="cancel-survey"),
]
