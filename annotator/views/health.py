from django.contrib.auth.decorators import login_not_required
from django.db import DatabaseError
from django.http import HttpRequest, JsonResponse

from annotator.models import Worker
from propaganda_app.celery import QUEUES


@login_not_required
def healthz(request: HttpRequest) -> JsonResponse:
    try:
        workers = {queue: Worker.objects.alive(queue).exists() for queue in QUEUES}
    except DatabaseError:
        return JsonResponse({"database": False}, status=503)
    return JsonResponse({"database": True, "workers": workers})
