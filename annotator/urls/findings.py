"""The addresses of the dashboard."""

from django.urls import URLPattern, path

from annotator.views.findings import (
    agreement,
    agreement_change,
    check_samples,
    dashboard,
    findings,
    likely_mistakes,
    project_passes,
    sharing,
)

urlpatterns: list[URLPattern] = [
    path("projects/<int:pk>/dashboard/", dashboard.overview, name="dashboard"),
    path("projects/<int:pk>/agreement/", agreement.agreement_page, name="agreement"),
    path("projects/<int:pk>/agreement/spans/", agreement.passages, name="passages"),
    path("projects/<int:pk>/agreement/change/", agreement_change.choose, name="choose-agreement-change"),
    path("projects/<int:pk>/agreement/change/<int:number>/", agreement_change.change_page, name="agreement-change"),
    path("projects/<int:pk>/pull/", agreement.pull_page, name="pull"),
    path("projects/<int:pk>/pull/spans/", agreement.trials, name="trials"),
    path("projects/<int:pk>/findings/", findings.findings_page, name="findings"),
    path("projects/<int:pk>/findings/csv/", sharing.findings_csv, name="findings-csv"),
    path("projects/<int:pk>/findings/model-spans/", sharing.model_spans, name="model-spans"),
    path("projects/<int:pk>/findings/report/", sharing.report, name="findings-report"),
    path("projects/<int:pk>/findings/spans/", findings.spans, name="findings-spans"),
    path("projects/<int:pk>/findings/read-new/", findings.read_new, name="read-new"),
    path("projects/<int:pk>/findings/samples/", check_samples.samples_page, name="check-samples"),
    path("projects/<int:pk>/findings/samples/draw/", check_samples.draw, name="draw-sample"),
    path("projects/<int:pk>/findings/samples/<int:number>/", check_samples.change, name="change-sample"),
    path("projects/<int:pk>/findings/scan/", project_passes.scan, name="scan"),
    path("projects/<int:pk>/mistakes/", likely_mistakes.mistakes, name="mistakes"),
    path("projects/<int:pk>/mistakes/check/", project_passes.audit, name="audit"),
    path("projects/<int:pk>/mistakes/<int:suspect>/dismiss/", likely_mistakes.dismiss, name="dismiss"),
    path("projects/<int:pk>/surveys/<int:job>/", project_passes.progress, name="survey"),
    path("projects/<int:pk>/surveys/<int:job>/cancel/", project_passes.cancel, name="cancel-survey"),
]
