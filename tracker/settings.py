"""Configuration from the environment. docs/configuration.md describes each variable."""

from datetime import timedelta
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import environ
from django.core.exceptions import ImproperlyConfigured
from django.utils.functional import lazy

from tracker.home import find_home, stored_secret_key

env = environ.Env()
PACKAGE = Path(__file__).resolve().parent

QUIETFIX_HOME = find_home()
PRODUCTION = env.str("QUIETFIX_ENV", "") == "production"
DEMO = env.bool("QUIETFIX_DEMO", False)
SITE_URL = env.str("QUIETFIX_SITE_URL", "").rstrip("/")
REDIS_URL = env.str("REDIS_URL", "")
LEASE_SECONDS = env.int("QUIETFIX_LEASE_SECONDS", 120)
MIRRORS = Path(env.str("QUIETFIX_MIRRORS", "") or QUIETFIX_HOME / "mirrors")
SYNC_MINUTES = env.int("QUIETFIX_SYNC_MINUTES", 60)
SYNC_PROCESSES = env.int("QUIETFIX_SYNC_PROCESSES", 0)
GIT_SILENCE_SECONDS = env.int("QUIETFIX_GIT_SILENCE_SECONDS", 120)
GIT_TRANSFER_SECONDS = env.int("QUIETFIX_GIT_TRANSFER_SECONDS", 3600)
GITHUB_API = env.str("QUIETFIX_GITHUB_API", "https://api.github.com")
GITHUB_TOKEN = env.str("QUIETFIX_GITHUB_TOKEN", "")
OSV_API = env.str("QUIETFIX_OSV_API", "https://api.osv.dev")

if PRODUCTION:
    for required in ("QUIETFIX_SECRET_KEY", "QUIETFIX_ALLOWED_HOSTS"):
        if not env.str(required, "").strip():
            raise ImproperlyConfigured(f"Set {required}: production does not start without it.")

# Lazy, so that commands which store nothing leave no data folder behind.
SECRET_KEY = env.str("QUIETFIX_SECRET_KEY", "") or lazy(stored_secret_key, str)(QUIETFIX_HOME)
SECRET_KEY_FALLBACKS = env.list("QUIETFIX_OLD_SECRET_KEYS", default=[])
ALLOWED_HOSTS = env.list("QUIETFIX_ALLOWED_HOSTS", default=[]) or ["127.0.0.1", "localhost", "[::1]"]
CSRF_TRUSTED_ORIGINS = ["{0.scheme}://{0.netloc}".format(urlsplit(SITE_URL))] if SITE_URL else []
DEBUG = False

DATABASES: dict[str, dict[str, Any]]
if env.str("DATABASE_URL", ""):
    DATABASES = {"default": env.db_url("DATABASE_URL") | {"CONN_HEALTH_CHECKS": True, "CONN_MAX_AGE": 60}}
else:
    DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": QUIETFIX_HOME / "quietfix.sqlite3"}}
if DATABASES["default"]["ENGINE"].endswith("sqlite3"):
    DATABASES["default"]["OPTIONS"] = {
        "transaction_mode": "IMMEDIATE",
        # A large import is one transaction, and other writers must outwait it.
        "timeout": 300,
        "init_command": "PRAGMA journal_mode=WAL; PRAGMA cache_size=-64000",
    }
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

INSTALLED_APPS = [
    "tracker",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django.forms",
    "django_htmx",
    "axes",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "tracker.web.middleware.ContentSecurityPolicy",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "tracker.web.middleware.AccessRule",
    "axes.middleware.AxesMiddleware",
]
ROOT_URLCONF = "tracker.urls"
WSGI_APPLICATION = "tracker.wsgi.application"
AUTH_USER_MODEL = "tracker.User"
AUTHENTICATION_BACKENDS = ["axes.backends.AxesStandaloneBackend", "django.contrib.auth.backends.ModelBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator", "OPTIONS": {"min_length": 12}},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
LOGIN_URL = LOGOUT_REDIRECT_URL = "sign-in"
LOGIN_REDIRECT_URL = "overview"
CSRF_FAILURE_VIEW = "tracker.web.views.errors.stale_form"
# By the pair, so that a stranger elsewhere cannot lock a person out, nor one person an office.
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_RESET_ON_SUCCESS = True
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_USERNAME_FORM_FIELD = "username"
AXES_USERNAME_CALLABLE = "tracker.web.views.account.throttled_name"
AXES_LOCKOUT_CALLABLE = "tracker.web.views.account.locked_out"
AXES_VERBOSE = False

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        # A wheel holds the templates inside the package; a checkout holds them beside it.
        "DIRS": [PACKAGE / "templates" if (PACKAGE / "templates").is_dir() else PACKAGE.parent / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "tracker.web.navigation.shell",
            ],
            "builtins": ["tracker.web.tags"],
        },
    }
]
FORM_RENDERER = "tracker.web.forms.Renderer"
STATIC_URL = "/static/"
# Served from the installed packages, so no installation has a collect step to forget.
WHITENOISE_USE_FINDERS = True

USE_TZ = True
TIME_ZONE = "UTC"
USE_I18N = False

EMAIL_CONFIGURED = bool(env.str("EMAIL_URL", ""))
if EMAIL_CONFIGURED:
    globals().update(env.email_url("EMAIL_URL"))
EMAIL_TIMEOUT = 20
DEFAULT_FROM_EMAIL = env.str("QUIETFIX_FROM_EMAIL", "quietfix@localhost")
