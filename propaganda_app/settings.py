"""Settings come from the environment; docs/running.md lists the variables."""

import hashlib
import secrets
import sys
from datetime import timedelta
from importlib.metadata import version
from pathlib import Path

from django.http.request import split_domain_port
from filelock import FileLock

from ml.errors import Refusal
from ml.store import space
from ml.store.folders import data_folder
from propaganda_app import environment, logs

PACKAGE = Path(__file__).resolve().parent
ASSETS = PACKAGE if (PACKAGE / "templates").is_dir() else PACKAGE.parent  # a wheel has them inside the package
DATA_DIR = data_folder()


def _secret(name: str) -> str:
    DATA_DIR.mkdir(mode=0o700, parents=True, exist_ok=True)
    path = DATA_DIR / name
    with FileLock(DATA_DIR / "secret.lock"):
        path.touch(mode=0o600)
        if not path.read_text():
            path.write_text(secrets.token_urlsafe(50))
        return path.read_text()


try:
    SECRET_KEY = _secret("signing-key")  # signs sessions, and goes into no backup
    INSTANCE_SECRET = _secret("secret")  # lets nobody in, and must outlast a restore: it draws the lots, for one
except OSError as error:
    sys.exit(f"The data folder {DATA_DIR} cannot be used ({error.strerror}). Set PROPAGANDA_DATA to another.")

try:
    for _variable in space.DEFAULTS:
        space.limit(_variable)
except Refusal as refusal:
    sys.exit(str(refusal))

DEBUG = False
ROOT_URLCONF = "propaganda_app.urls"
TIME_ZONE = "UTC"
USE_I18N = False
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]"]  # without a public address, `--host` adds to them
if PUBLIC_URL := environment.public_url():
    ALLOWED_HOSTS.append(split_domain_port(PUBLIC_URL.netloc)[0])
    CSRF_TRUSTED_ORIGINS = [PUBLIC_URL.geturl()]
PROXY = environment.proxy()  # whose word is taken for a request's client and scheme, under HTTPS
USES_HTTPS = PUBLIC_URL is not None and PUBLIC_URL.scheme == "https"
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = USES_HTTPS
SECURE_HSTS_SECONDS = 365 * 24 * 3600 if USES_HTTPS else 0
# These two would bind other sites of the same domain to HTTPS, which is for the domain's owner to decide.
SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W021"]

INSTALLED_APPS = [
    "annotator",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "axes",
    "django_htmx",
    "drf_spectacular_sidecar",
]

MIDDLEWARE = [
    "propaganda_app.logs.timing",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "annotator.web.middleware.content_security_policy",
    "annotator.web.middleware.read_as_utf8",
    "annotator.web.turns.take_turns",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "annotator.web.middleware.SignInRequired",  # before the CSRF check, which reads an upload's whole body
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "axes.middleware.AxesMiddleware",
]

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ASSETS / "templates"],
        "OPTIONS": {
            "builtins": [
                "annotator.templatetags.display",
                "annotator.templatetags.languages",
                "django.contrib.humanize.templatetags.humanize",
            ],
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
        },
    }
]


def _static_version() -> str:
    """Part of every static file's address, so that browsers keep them until one of them changes."""
    digest = hashlib.sha256(repr([version(name) for name in ("django-htmx", "drf-spectacular-sidecar")]).encode())
    for path in sorted((ASSETS / "static").rglob("*.*")):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:10]


STATIC_URL = f"/static/{_static_version()}/"
STATICFILES_DIRS = [ASSETS / "static"]
WHITENOISE_USE_FINDERS = True  # nothing to collect
WHITENOISE_IMMUTABLE_FILE_TEST = "."

DATABASES = {"default": environment.database(DATA_DIR)}
REDIS_URL = environment.redis_url()

AUTH_USER_MODEL = "annotator.User"
AUTHENTICATION_BACKENDS = ["axes.backends.AxesStandaloneBackend", "django.contrib.auth.backends.ModelBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator"},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
LOGIN_URL = LOGOUT_REDIRECT_URL = "sign-in"
LOGIN_REDIRECT_URL = "home"
AXES_HANDLER = "annotator.services.team.sign_in.Handler"
AXES_CLIENT_IP_CALLABLE = "annotator.services.team.sign_in.address_of"
AXES_FAILURE_LIMIT = 8
AXES_COOLOFF_TIME = timedelta(minutes=10)
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_LOCKOUT_TEMPLATE = "429.html"
AXES_RESET_ON_SUCCESS = True
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False  # or each try would start the pause anew
# Cookies ignore ports, so Django's default names would clash with any other Django site on localhost.
SESSION_COOKIE_NAME = "propaganda_session"
CSRF_COOKIE_NAME = "propaganda_csrf"

FILE_UPLOAD_HANDLERS = ["annotator.services.corpus.uploads.ClosedFileHandler"]
DATA_UPLOAD_MAX_NUMBER_FILES = 20_000
DATA_UPLOAD_MAX_MEMORY_SIZE = 16_000_000  # the longest article, pasted and percent-encoded

API_RATE = environment.number("PROPAGANDA_API_RATE", 1200, of="requests a minute")  # for each user
REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": ["annotator.api.gate.Bearer"],
    "DEFAULT_PERMISSION_CLASSES": ["annotator.api.gate.HasToken"],
    "DEFAULT_THROTTLE_CLASSES": ["annotator.api.gate.Rate"],
    "DEFAULT_PARSER_CLASSES": ["annotator.api.gate.Json"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_CONTENT_NEGOTIATION_CLASS": "annotator.api.gate.AnyAccept",
    "DEFAULT_METADATA_CLASS": None,
    "DEFAULT_SCHEMA_CLASS": "annotator.api.schema.Schema",
    "EXCEPTION_HANDLER": "annotator.api.errors.handle",
    "URL_FORMAT_OVERRIDE": None,
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Propaganda Annotator",
    "DESCRIPTION": "Offsets are Unicode code points from 0, end exclusive.",
    "VERSION": "1",
    "COMPONENT_SPLIT_REQUEST": True,
    "COMPONENT_SPLIT_PATCH": False,
    "ENUM_GENERATE_CHOICE_DESCRIPTION": False,
    "POSTPROCESSING_HOOKS": [],  # the default moves each list of choices out of its field, under a made-up name
    "SORT_OPERATIONS": False,
    "SORT_OPERATION_PARAMETERS": False,
}

LOGGING = logs.configuration()
