"""What the commands know of an installation whose schema may be any release's, or none."""

from django.conf import settings
from django.db import connection

from orunbase.core import sql


def is_empty() -> bool:
    present = {"accounts_user", "accounts_organization"}.intersection(connection.introspection.table_names())
    return not any(sql.row(f"SELECT 1 FROM {table} LIMIT 1") for table in present)


def name() -> str:
    return f"the database {connection.settings_dict['NAME']}" if sql.POSTGRES else str(settings.DATA_DIR)
