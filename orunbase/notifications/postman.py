"""One worker's part in sending mail. Each mail waits for the server in a thread of its own, so the duty never does."""

import logging
import threading
from concurrent.futures import Future
from datetime import timedelta
from functools import partial

from django.db import Error as DatabaseError
from django.db import transaction

from orunbase.core import sql
from orunbase.core.outside import Party
from orunbase.notifications import events, letters, smtp
from orunbase.notifications.message import Message
from orunbase.notifications.models import Mail
from orunbase.notifications.smtp import NotSent
from orunbase.outbox import tries
from orunbase.ui.cells import clipped

logger = logging.getLogger(__name__)

AT_ONCE, SECONDS = 3, 30
LEASE = timedelta(seconds=2 * SECONDS)


class Postman:
    def __init__(self) -> None:
        self._under_way: dict[Future[None], Mail] = {}
        self._server = Party("The mail server", at_once=AT_ONCE, seconds=SECONDS)

    @property
    def is_idle(self) -> bool:
        return not self._under_way

    def work(self) -> bool:
        has_ended = self._note_endings()
        return self._start_some() or has_ended

    def _note_endings(self) -> bool:
        ended = {future: mail for future, mail in self._under_way.items() if future.done()}
        if ended:
            with transaction.atomic():
                tries.note([(mail, _result(mail, future.exception())) for future, mail in ended.items()])
        for future in ended:
            del self._under_way[future]
        return bool(ended)

    def _start_some(self) -> bool:
        room = AT_ONCE - len(self._under_way)
        if not room or not Mail.objects.filter(due_at__isnull=False, due_at__lte=(now := sql.now())).exists():
            return False
        with transaction.atomic():
            taken = tries.take(Mail.objects.all(), room, now, LEASE)
        for mail in taken:
            outcome: Future[None] = Future()
            try:
                threading.Thread(target=self._send, args=(letters.of(mail), mail, outcome), daemon=True).start()
            except DatabaseError:
                raise
            except Exception as failure:  # it must not stop the others
                outcome.set_exception(failure)
            self._under_way[outcome] = mail
        return bool(taken)

    def _send(self, message: Message, mail: Mail, outcome: "Future[None]") -> None:
        try:
            outcome.set_result(self._server.call(partial(smtp.send, message, mail.address, mail.id)))
        except TimeoutError:
            outcome.set_exception(NotSent("The mail server did not answer in time."))
        except Exception as failure:
            outcome.set_exception(failure)


def _result(mail: Mail, failure: BaseException | None) -> dict[str, object]:
    if failure is None:
        return tries.result(mail, "", sql.now())
    if isinstance(failure, NotSent):
        logger.warning("Try %s of %s failed. %s", mail.tries, mail.id, failure)
    else:
        logger.error("%s could not be made", mail.id, exc_info=failure)
        failure = NotSent("The server could not make it. Its log has the cause, under this mail's id.")
    is_last = failure.is_final or mail.event.action == events.MAIL_TESTED
    return tries.result(mail, clipped(str(failure), 200), sql.now(), is_last=is_last)
