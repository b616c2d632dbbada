"""Whether the blob store works, known beforehand so that nobody who asks has to wait for it."""

import logging
import threading

from django.conf import settings

from orunbase.core import errors
from state.objects import blobs

logger = logging.getLogger(__name__)

LOOK_SECONDS = 5

is_failing = False  # as this worker last saw it
_has_written = False
_looking: threading.Thread | None = None


def require_a_write() -> None:
    """A store that refuses is a mistake in the settings. One that is away must not keep a node from starting."""
    try:
        blobs.prove_write()
    except PermissionError as refusal:
        cure = (
            "Check ORUNBASE_S3_BUCKET, ORUNBASE_S3_ENDPOINT_URL, AWS_REGION and the credentials, "
            "which need s3:PutObject, s3:GetObject and s3:DeleteObject"
            if _is_s3()
            else f"Give {settings.DATA_DIR} to the user that runs the server"
        )
        raise errors.unavailable(f"The blob store takes no write. {str(refusal).rstrip('.')}. {cure}.") from None
    except OSError as failure:
        logger.warning("Starting without the blob store, so large objects and states will fail: %s", failure)


def start_looking() -> None:
    """In a thread of its own, so that no pool loses one for as long as the store hangs."""
    global _looking
    if not (_looking and _looking.is_alive()):
        _looking = threading.Thread(target=look, name="store-health", daemon=True)
        _looking.start()


def warm_up() -> None:
    """Before a worker takes requests. Making an S3 client takes long enough, on a busy machine, to pass for a hang."""
    if _is_s3():
        start_looking()
        assert _looking
        _looking.join(LOOK_SECONDS)


def look() -> None:
    """Writes are billed, so one is tried only until it has worked: the start may have gone without."""
    global is_failing, _has_written
    try:
        blobs.check()
        if _is_s3() and not _has_written:
            blobs.prove_write()
    except OSError as failure:
        if not is_failing:
            logger.error("The blob store fails, and so do large objects and states: %s", failure)
        is_failing, _has_written = True, False
    else:
        if is_failing:
            logger.warning("The blob store works again")
        is_failing, _has_written = False, True


def _is_s3() -> bool:
    return "bucket_name" in settings.STORAGES["default"]["OPTIONS"]
