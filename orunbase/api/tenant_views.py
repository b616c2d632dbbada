"""The bases of the routes that need a token. Each checks one more thing than the last."""

import re
from contextlib import suppress
from typing import Any, ClassVar

from django.conf import settings
from django.db import OperationalError
from django.http import HttpRequest
from django.utils.module_loading import import_string
from rest_framework.request import Request

from orunbase.accounts import authentication
from orunbase.accounts.access import Access
from orunbase.accounts.authentication import Caller
from orunbase.accounts.models import Project, TokenKind, User
from orunbase.api import rate_limits, tenants
from orunbase.api.views import ANY_TOKEN, ApiView
from orunbase.core import errors

MIN_CONTRACT, MAX_CONTRACT = 1, 2
_CONTRACT = re.compile(r"([0-9]{1,9})(\.[0-9]+)*")


class TokenView(ApiView):
    """Any live token. Its methods declare ANY_TOKEN."""

    auth_schemes: ClassVar[tuple[str, ...]] = ("bearer",)
    # The methods that a run needs although their path names none. An issuer's expired token may still use them.
    serving_runs: ClassVar[tuple[str, ...]] = ()
    # Other methods that a run may need. Like those, and any whose path names a run, they have no rate limit.
    unlimited: ClassVar[tuple[str, ...]] = ()
    caller: Caller

    @classmethod
    def secret_of(cls, request: HttpRequest) -> str:
        return authentication.bearer_secret(request)

    @classmethod
    def caller_of(cls, request: HttpRequest, *, allow_expired: bool = False) -> Caller:
        """An issuer's token may have expired in any case."""
        secret = cls.secret_of(request)
        if not authentication.is_jwt(secret):
            return authentication.authenticate(secret, allow_expired=allow_expired)
        path = request.resolver_match.kwargs if request.resolver_match else {}
        return authentication.authenticate_jwt(secret, path.get("org", tenants.LOCAL), path.get("project"))

    @classmethod
    def may_send_large_body(cls, request: HttpRequest) -> bool:
        try:
            cls.caller_of(request, allow_expired=True)
        except errors.NotYet:
            raise
        except errors.ApiError:
            return False
        return True

    @classmethod
    def organization_of(cls, request: HttpRequest) -> str:
        path = request.resolver_match.kwargs if request.resolver_match else {}
        return tenants.owner_of(cls.secret_of(request), path.get("org", tenants.LOCAL))

    def check_access(self) -> None:
        self.caller = self.authenticate()
        self.authorize()

    def check_throttles(self, request: Request) -> None:
        if "run_id" not in self.kwargs and self.action not in self.serving_runs + self.unlimited:
            with suppress(OperationalError):  # reads go on while the disk is full
                rate_limits.count_new_work(self.caller.token.id)

    def check_access_again(self) -> None:
        """For a request that has waited: revocation and role are judged anew, and expiry is not."""
        self.caller = self.caller_of(self.request._request, allow_expired=True)
        self.authorize()

    def authenticate(self) -> Caller:
        caller = self.caller_of(self.request._request)
        if caller.has_jwt and caller.expired:
            if "run_id" not in self.kwargs and self.action not in self.serving_runs:
                raise errors.unauthenticated("The OIDC token has expired. Get a new one from its issuer.")
            import_string(settings.JWT_GRACE)(caller, self.kwargs.get("run_id"))
        return caller

    def authorize(self) -> None:
        if self.endpoint.action != ANY_TOKEN:
            raise errors.forbidden("This route has no tenant to check its action in.", action=self.endpoint.action)

    def person(self, deed: str, **details: str) -> User:
        """For what a key or a workflow cannot do."""
        if not self.caller.token.user_id:
            raise errors.forbidden(f"Only a person can {deed}. Run `orun auth login`, and unset ORUN_TOKEN.", **details)
        return User.objects.get(id=self.caller.token.user_id)


class OrganizationView(TokenView):
    """Under /organizations/<org>. View methods get only the path's other segments."""

    access: Access

    def dispatch(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        self.organization_reference: str = kwargs.pop("org")
        self.project_reference: str = kwargs.pop("project", "")
        return super().dispatch(request, *args, **kwargs)

    def authorize(self) -> None:
        self.find_tenant()
        self.access.require(self.endpoint.action)
        self.check_path()

    def find_tenant(self) -> None:
        self.access = tenants.organization_access(self.caller, self.organization_reference)

    def check_path(self) -> None:
        if any("\0" in str(segment) for segment in self.kwargs.values()):
            raise errors.not_found("Nothing has a NUL in its name.")


class WholeOrganizationView(OrganizationView):
    """For what belongs to no project, and so is closed to a key that is bound to one."""

    def authorize(self) -> None:
        super().authorize()
        self.access.require_everywhere(self.endpoint.action)


class AnyProjectView(OrganizationView):
    """For what a project's admin may do too. Each method must check the action again, once it knows the project."""

    def authorize(self) -> None:
        self.find_tenant()
        self.access.require_somewhere(self.endpoint.action)
        self.check_path()


class ProjectView(OrganizationView):
    """Under /organizations/<org>/projects/<project>."""

    project: Project

    def find_tenant(self) -> None:
        self.access, self.project = tenants.project_access(
            self.caller, self.organization_reference, self.project_reference
        )


class StateView(ProjectView):
    """Under a project's /state, which has the contract version gate and may refuse API keys."""

    common_headers = {"Orun-Contract-Version": str}

    def check_request(self) -> None:
        requested = self.request._request.META.get("HTTP_ORUN_CONTRACT_VERSION", "").strip()
        version = _CONTRACT.fullmatch(requested)
        if requested and not (version and MIN_CONTRACT <= int(version[1]) <= MAX_CONTRACT):
            raise errors.ApiError(
                409,
                "contract_version_unsupported",
                f"This server speaks contract versions {MIN_CONTRACT} to {MAX_CONTRACT}. Use a client that does.",
                {"requested": requested, "supported": {"min": MIN_CONTRACT, "max": MAX_CONTRACT}},
            )
        super().check_request()

    def find_tenant(self) -> None:
        super().find_tenant()
        if self.caller.token.kind == TokenKind.API_KEY and not self.project.api_key_enabled:
            message = f"{self.project} does not take API keys. Sign in or use OIDC, or enable them in its CI settings."
            raise errors.forbidden(message, action=self.endpoint.action, reason="api_key_disabled")
