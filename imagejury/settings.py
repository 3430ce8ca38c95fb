"""Django settings, from the variables that docs/admins/reference/settings.md lists."""

import os
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

import dj_database_url
from django.conf import global_settings

from imagejury.accounts import providers
from imagejury.core import home

HOME = home.folder()
FRONTEND = Path(__file__).resolve().parent.parent / "frontend"
REDIS_URL = os.environ.get("REDIS_URL", "")
SITE_URL = os.environ.get("IMAGEJURY_URL", "").rstrip("/")
GITHUB_URL = os.environ.get("IMAGEJURY_GITHUB_URL", "https://raw.githubusercontent.com").rstrip("/")
SITE_NAME = os.environ.get("IMAGEJURY_SITE_NAME") or "imagejury"
LOGO = os.environ.get("IMAGEJURY_LOGO", "")
HTTP_THREADS = int(os.environ.get("IMAGEJURY_THREADS") or 8)
PROCESSES = int(os.environ.get("IMAGEJURY_PROCESSES") or 0)
JOINS_PER_HOUR = int(os.environ.get("IMAGEJURY_JOINS_PER_HOUR") or 2000)
METRIC_TRIES = int(os.environ.get("IMAGEJURY_METRIC_TRIES") or 5)
PROXIES = os.environ.get("IMAGEJURY_PROXIES") or "127.0.0.1,::1"
METRICS_TOKEN = os.environ.get("IMAGEJURY_METRICS_TOKEN", "")
S3_BUCKET = os.environ.get("IMAGEJURY_S3_BUCKET", "")
JSON_LOGS = os.environ.get("IMAGEJURY_LOG") == "json"

DEBUG = os.environ.get("IMAGEJURY_DEBUG") == "1"
SECRET_KEY = os.environ.get("IMAGEJURY_SECRET_KEY") or home.secret_key(HOME)
# Without a public address, a phone on the same network may reach the site by any name.
ALLOWED_HOSTS = [urlsplit(SITE_URL).hostname or "", "127.0.0.1", "localhost"] if SITE_URL else ["*"]
CSRF_TRUSTED_ORIGINS = [SITE_URL] if SITE_URL else []
HTTPS = SITE_URL.startswith("https://")
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = HTTPS
SECURE_REDIRECT_EXEMPT = ["^healthz$", "^metrics$"]  # Probes come past the proxy, by plain HTTP.
SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = HTTPS
SECURE_HSTS_SECONDS = 365 * 86400 if HTTPS else 0

INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "django.contrib.humanize",
    "allauth.account",
    "allauth.socialaccount",
    "rest_framework",
    "drf_spectacular",
    "imagejury.core",
    "benchmarks",
    "annotation",
    "evaluation",
    "evaluation.judging",
    "evaluation.curation",
    "evaluation.training",
    "evaluation.retrieval",
    "evaluation.predictors",
    "leaderboard",
    "leaderboard.agreement",
    "imagejury.accounts",
    "imagejury.ops",
    "imagejury.webhooks",
]
MIDDLEWARE = [
    "imagejury.ops.monitoring.admit_probes",
    "imagejury.ops.monitoring.time_requests",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "imagejury.middleware.content_security_policy",
    "imagejury.middleware.refuse_nul",
    "imagejury.middleware.require_length",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "imagejury.accounts.confinement.confine",
    "django.contrib.messages.middleware.MessageMiddleware",
    "allauth.account.middleware.AccountMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "imagejury.ops.audit.record_actions",
    "imagejury.old_addresses.OldAddresses",
    "imagejury.middleware.Outages",
]
ROOT_URLCONF = "imagejury.urls"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [FRONTEND / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "imagejury.branding.site",
            ]
        },
    }
]
# No middleware chooses a language: only what raters see is translated.
LANGUAGE_CODE = "en"
LOCALE_PATHS = [FRONTEND / "locale"]
TIME_ZONE = "UTC"
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

# Requests run on a fixed pool of threads (asgi.py), so each thread keeps its connection for good.
DATABASES: dict[str, Any]
if os.environ.get("DATABASE_URL"):
    DATABASES = {"default": dj_database_url.config(conn_max_age=None, conn_health_checks=True)}
    if DATABASES["default"]["ENGINE"] == "django.db.backends.postgresql":
        DATABASES["default"]["ENGINE"] = "imagejury.core.sql.postgres"
else:
    DATABASES = {
        "default": {
            "ENGINE": "django.db.backends.sqlite3",
            "NAME": HOME / "imagejury.sqlite3",
            "CONN_MAX_AGE": None,
            "OPTIONS": {
                "transaction_mode": "IMMEDIATE",
                "timeout": 60,
                "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; "
                "PRAGMA cache_size=-65536",  # In KiB. A large import's indexes need that much.
            },
        }
    }

CHANNEL_LAYERS: dict[str, Any]
CELERY_BROKER_TRANSPORT_OPTIONS: dict[str, Any]
if REDIS_URL:
    CHANNEL_LAYERS = {
        "default": {
            "BACKEND": "channels_redis.core.RedisChannelLayer",
            # The layer blocks on Redis for 5 s at a time, so the client must wait longer.
            "CONFIG": {
                "hosts": [{"address": REDIS_URL, "socket_timeout": 15, "max_connections": 5000}]
            },
        }
    }
    CELERY_BROKER_URL = REDIS_URL
    CELERY_BROKER_TRANSPORT_OPTIONS = {"socket_connect_timeout": 2, "max_retries": 0}
else:
    CHANNEL_LAYERS = {
        "default": {
            "BACKEND": "imagejury.core.live.folder_layer.FolderChannelLayer",
            "CONFIG": {"folder": HOME / "live"},
        }
    }
    CELERY_BROKER_TRANSPORT = "imagejury.core.embedded_broker:Transport"
    CELERY_BROKER_TRANSPORT_OPTIONS = {"path": str(HOME / "queue.sqlite3"), "polling_interval": 0.1}
CELERY_TASK_DEFAULT_QUEUE = "jobs"
CELERY_TASK_IGNORE_RESULT = True
CELERY_TASK_PUBLISH_RETRY = False  # The sweep sends again whatever the broker lost.
CELERY_WORKER_PREFETCH_MULTIPLIER = 1
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
CELERY_WORKER_HIJACK_ROOT_LOGGER = False
CELERY_BROKER_CONNECTION_RETRY_ON_STARTUP = True
CELERY_BROKER_CONNECTION_MAX_RETRIES = None

MEDIA_ROOT = HOME / "media"
if S3_BUCKET:
    # boto3 reads the endpoint, the region and the keys from its own AWS_* variables.
    AWS_STORAGE_BUCKET_NAME = S3_BUCKET
    STORAGES = global_settings.STORAGES | {"default": {"BACKEND": "storages.backends.s3.S3Storage"}}
STATIC_URL = "/static/"
STATICFILES_DIRS = [FRONTEND / "static"]
WHITENOISE_USE_FINDERS = True  # Serves from the package itself: there is no collect step.

LOGIN_URL = "sign-in"
LOGIN_REDIRECT_URL = "manage"
LOGOUT_REDIRECT_URL = "/"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("MinimumLength", "CommonPassword", "NumericPassword")
]

SIGN_IN_PROVIDERS = providers.configured()
SOCIALACCOUNT_PROVIDERS = providers.for_allauth(SIGN_IN_PROVIDERS)
INSTALLED_APPS += [f"allauth.socialaccount.providers.{each}" for each in SOCIALACCOUNT_PROVIDERS]
ACCOUNT_ADAPTER = "imagejury.accounts.adapters.Accounts"
SOCIALACCOUNT_ADAPTER = "imagejury.accounts.adapters.Voters"
ACCOUNT_EMAIL_VERIFICATION = "none"
ACCOUNT_DEFAULT_HTTP_PROTOCOL = "https" if HTTPS else "http"
SOCIALACCOUNT_QUERY_EMAIL = SOCIALACCOUNT_EMAIL_AUTHENTICATION = False

_mail = urlsplit(os.environ.get("IMAGEJURY_MAIL_URL", ""))
if (SENDS_MAIL := bool(_mail.geturl())) and _mail.scheme not in ("smtp", "smtp+tls", "smtps"):
    raise ValueError("IMAGEJURY_MAIL_URL must begin with smtp://, smtp+tls:// or smtps://.")
EMAIL_USE_TLS, EMAIL_USE_SSL = _mail.scheme == "smtp+tls", _mail.scheme == "smtps"
EMAIL_HOST, EMAIL_TIMEOUT = _mail.hostname or "", 10
EMAIL_PORT = _mail.port or (587 if EMAIL_USE_TLS else 465 if EMAIL_USE_SSL else 25)
EMAIL_HOST_USER, EMAIL_HOST_PASSWORD = unquote(_mail.username or ""), unquote(_mail.password or "")
DEFAULT_FROM_EMAIL = os.environ.get("IMAGEJURY_MAIL_FROM") or f"imagejury@{EMAIL_HOST}"

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": ["rest_framework.authentication.SessionAuthentication"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_PARSER_CLASSES": ["imagejury.core.json_bodies.ShallowJSON"],
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "EXCEPTION_HANDLER": "imagejury.middleware.api_exception",
    "URL_FORMAT_OVERRIDE": None,
    "DEFAULT_METADATA_CLASS": None,  # The schema describes the API, so OPTIONS need not.
}
SPECTACULAR_SETTINGS = {
    "TITLE": "imagejury",
    "VERSION": "1",
    "SERVE_INCLUDE_SCHEMA": False,
    "APPEND_COMPONENTS": {"securitySchemes": {"rater": {"type": "http", "scheme": "bearer"}}},
}

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "plain": {"format": "%(asctime)s %(levelname)s %(name)s: %(message)s"},
        "json": {
            "()": "pythonjsonlogger.json.JsonFormatter",
            "fmt": "%(levelname)s %(name)s %(message)s",
            "timestamp": True,
        },
    },
    "handlers": {
        "stderr": {"class": "logging.StreamHandler", "formatter": "json" if JSON_LOGS else "plain"}
    },
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "django": {"handlers": [], "level": "WARNING"},
        "imagejury.requests": {"level": "INFO" if JSON_LOGS else "WARNING"},
        "django.request": {"level": "ERROR"},
        # It warns at every start that the embedded broker has no host name.
        "kombu.connection": {"level": "ERROR"},
    },
}
