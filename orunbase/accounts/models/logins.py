"""CLI logins."""
