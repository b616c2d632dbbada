"""Model fields that behave alike on SQLite and PostgreSQL."""

from typing import TYPE_CHECKING, Any

from django.db import models
from django.db.backends.base.base import BaseDatabaseWrapper

from orunbase.core.ids import new_id

if TYPE_CHECKING:
    _CharField = models.CharField[str, str]
else:
    _CharField = models.CharField

LAST_CHARACTER = "\U0010ffff"


class ByteOrderedField(_CharField):
    """Text that sorts by its UTF-8 bytes, whatever the database's locale."""

    def db_parameters(self, connection: BaseDatabaseWrapper) -> dict[str, Any]:
        collation = "C" if connection.vendor == "postgresql" else None
        return {**super().db_parameters(connection), "collation": collation}


class PrefixedIdField(_CharField):
    """A primary key such as `org_` and 32 hex digits."""

    def __init__(self, prefix: str, **options: Any) -> None:
        self.prefix = prefix
        super().__init__(primary_key=True, max_length=40, editable=False, default=self._new_id)

    def _new_id(self) -> str:
        return new_id(self.prefix)

    def deconstruct(self) -> tuple[str, str, list[Any], dict[str, Any]]:
        name, path, _, _ = super().deconstruct()
        return name, path, [self.prefix], {}


class BlobKeyField(_CharField):
    """Names a file of the blob store, or is empty. Backups and the sweep for stray files find them by this type."""

    def __init__(self, folder: str, **options: Any) -> None:
        self.folder = folder
        super().__init__(max_length=100, blank=True, editable=False)

    def deconstruct(self) -> tuple[str, str, list[Any], dict[str, Any]]:
        name, path, _, _ = super().deconstruct()
        return name, path, [self.folder], {}


class JsonMember(models.Func):
    """The text of an object's member, for an index. Django's own look-up has parameters, which no index matches."""

    output_field = models.TextField()
    template = "(%(expressions)s ->> '%(member)s')"

    def as_sqlite(self, compiler: Any, connection: BaseDatabaseWrapper, **context: Any) -> Any:
        return self.as_sql(compiler, connection, template="json_extract(%(expressions)s, '$.%(member)s')", **context)


def starts_with(field: str, prefix: str) -> models.Q:
    """A case-sensitive prefix match on a ByteOrderedField, as a range that its index serves."""
    return models.Q(**{f"{field}__gte": prefix, f"{field}__lt": prefix + LAST_CHARACTER})
