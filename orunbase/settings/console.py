"""Settings that only the console needs."""

from datetime import timedelta
from pathlib import Path

import templates

_TEMPLATES_DIR = Path(templates.__file__).parent

CONSOLE_APPS = [
    "unfold.apps.BasicAppConfig",
    "orunbase.console.site_config.ConsoleSiteConfig",
    "allauth",
    "allauth.account",
    "allauth.mfa",
    "allauth.socialaccount",
    "axes",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
]
CONSOLE_MIDDLEWARE = [
    "orunbase.console.hosts.middleware",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "orunbase.console.content_policy.middleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "allauth.account.middleware.AccountMiddleware",
    "axes.middleware.AxesMiddleware",
]
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_TEMPLATES_DIR],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "orunbase.signin.page_context.console_look",
                "orunbase.sso.page_context.offer",
            ]
        },
    }
]
STATIC_URL = "/static/"
STATICFILES_DIRS = [_TEMPLATES_DIR / "static"]
WHITENOISE_USE_FINDERS = True

UNFOLD = {
    "SITE_TITLE": "Orunbase",
    "SITE_HEADER": "Orunbase",
    "SITE_URL": None,
    "SITE_FAVICONS": [{"rel": "icon", "type": "image/svg+xml", "href": f"{STATIC_URL}console/icon.svg"}],
    "STYLES": [
        f"{STATIC_URL}console/{name}.css"
        for name in ("frame", "blocks", "runs", "log", "origins", "environments", "tfstate", "insights")
    ],
    "SCRIPTS": [f"{STATIC_URL}console/once.js"],
    "GLOBAL_CALLBACK": "orunbase.ui.menu.menus",
}

CSRF_FAILURE_VIEW = "orunbase.signin.stale_forms.refuse"
LOGIN_URL, LOGIN_REDIRECT_URL = "admin:login", "admin:index"
AUTHENTICATION_BACKENDS = ["axes.backends.AxesStandaloneBackend", "django.contrib.auth.backends.ModelBackend"]
AXES_LOCKOUT_PARAMETERS = "orunbase.signin.lockout.counted_by"
AXES_SENSITIVE_PARAMETERS = ["username", "ip_address", "code"]
AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_RESET_ON_SUCCESS = True
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_USERNAME_FORM_FIELD = "username"
AXES_USERNAME_CALLABLE = "orunbase.signin.lockout.account_name"
AXES_LOCKOUT_CALLABLE = "orunbase.signin.lockout.locked_out"
AXES_DISABLE_ACCESS_LOG = True
AXES_ENABLE_ADMIN = AXES_VERBOSE = False

ACCOUNT_ADAPTER = "orunbase.signin.adapter.AccountAdapter"
ACCOUNT_USER_MODEL_USERNAME_FIELD = None
ACCOUNT_LOGIN_METHODS, ACCOUNT_SIGNUP_FIELDS = {"email"}, ["email*"]
ACCOUNT_EMAIL_VERIFICATION = "none"
# They count in Django's cache, which here is each worker's own memory. django-axes counts in the database.
ACCOUNT_RATE_LIMITS = False
MFA_ADAPTER = "orunbase.signin.factors.adapter.FactorAdapter"
MFA_SUPPORTED_TYPES = ["totp", "recovery_codes", "webauthn"]
MFA_TOTP_TOLERANCE = 1
MFA_ALLOW_UNVERIFIED_EMAIL = True
MFA_REAUTHENTICATION_REQUIRED = False  # the pages ask for a recent sign-in instead, which single sign-on can give too

AUTH_PASSWORD_VALIDATORS = [{"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator"}]
