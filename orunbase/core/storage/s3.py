"""Blobs in S3, streamed both ways."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import IO, Any

from boto3.exceptions import Boto3Error
from boto3.s3.transfer import TransferConfig
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError
from storages.backends import s3


@contextmanager
def _as_os_errors() -> Iterator[None]:
    try:
        yield
    except ClientError as failure:
        kind = FileNotFoundError if failure.response.get("Error", {}).get("Code") == "NoSuchKey" else OSError
        raise kind(f"S3 refused: {failure}") from failure
    except (BotoCoreError, Boto3Error) as failure:
        raise OSError(f"S3 failed: {failure}") from failure


class _Download(io.BufferedIOBase):
    def __init__(self, body: Any) -> None:
        self._body = body

    def read(self, size: int | None = -1) -> bytes:
        with _as_os_errors():
            return bytes(self._body.read(None if size == -1 else size))

    def close(self) -> None:
        self._body.close()


class S3Storage(s3.S3Storage):
    def get_default_settings(self) -> dict[str, Any]:
        return {
            **super().get_default_settings(),
            # Clients retry a 503 themselves, and a long wait here would use up the pool.
            "client_config": Config(connect_timeout=5, read_timeout=30, retries={"total_max_attempts": 2}),
            # One part in memory at a time.
            "transfer_config": TransferConfig(use_threads=False),
        }

    def _save(self, name: str, content: Any) -> str:
        with _as_os_errors():
            self.bucket.upload_fileobj(content.file, name, Config=self.transfer_config)
        return name

    def delete(self, name: str) -> None:
        with _as_os_errors():
            super().delete(name)

    def stream(self, name: str) -> IO[bytes] | io.BufferedIOBase:
        """Unlike `open`, which first downloads the whole object."""
        with _as_os_errors():
            return _Download(self.bucket.Object(name).get()["Body"])

    def walk(self, folder: str) -> Iterator[tuple[str, datetime]]:
        with _as_os_errors():
            for entry in self.bucket.objects.filter(Prefix=f"{folder}/"):
                yield entry.key, entry.last_modified
