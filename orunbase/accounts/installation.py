"""What the commands know of an installation whose schema may be any release's, or none."""

from django.conf import settings
from django.db import connection

from orunbase.core import errors, sql


def is_empty() -> bool:
    present = {"accounts_user", "accounts_organization"}.intersection(connection.introspection.table_names())
    return not any(sql.row(f"SELECT 1 FROM {table} LIMIT 1") for table in present)


def name() -> str:
    return f"the database {connection.settings_dict['NAME']}" if sql.POSTGRES else str(settings.DATA_DIR)


def require_something_to(verb: str) -> None:
    """The default data folder is relative, so from the wrong directory a command would succeed on nothing."""
    if is_empty():
        raise errors.not_found(
            f"There is nothing to {verb} in {name()}. "
            "Set ORUNBASE_DATA_DIR and ORUNBASE_DATABASE_URL as the server has them."
        )
