from django.http import HttpRequest


def account_name(request: HttpRequest, credentials: dict[str, str] | None) -> str:
    """One count of failures for all the ways to spell an address that signing in accepts."""
    return (credentials or request.POST).get("username", "").strip().lower()
