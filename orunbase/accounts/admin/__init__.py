from orunbase.accounts.admin import members, people, tokens, trail

__all__ = ["members", "people", "tokens", "trail"]
