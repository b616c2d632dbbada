"""One claim, from its arrival to its answer, however long it is held between."""

import math
import time
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime
from functools import partial

from django.http import HttpResponse

from orunbase.accounts.models import MAX_CLAIM_WAIT_SECONDS
from orunbase.api.pending import Answer, Pending
from orunbase.api.tenant_views import StateView
from orunbase.api.waiting import STOPPING, Wait, Watch
from orunbase.core import metrics
from state.deployments.protecting import MAX_WAIT_SECONDS
from state.deployments.starters import Starter
from state.runs import claims, gate_holds, holds
from state.runs.claims import GATED, Cached, Claim, Granted, Refused

ClaimResult = Granted | Cached | Refused


class Claiming:
    """`wait` is the client's own, if it named one. `longest` is for a client that gives up by itself."""

    def __init__(
        self,
        view: StateView,
        claim: Claim,
        reply: Callable[[ClaimResult], HttpResponse],
        *,
        wait: int | None,
        usual_wait: int,
        longest: float = math.inf,
    ) -> None:
        key = claims.key_of(view.access, claim.runner_id, view.request._request.META.get("HTTP_IDEMPOTENCY_KEY", ""))
        self._view, self._claim, self._reply = view, replace(claim, key=key), reply
        self._wait, self._usual_wait, self._longest = wait, usual_wait, longest
        self._arrived_at: datetime | None = None
        # By the monotonic clock, so that a step of the database's neither ends a wait nor prolongs it.
        self._held_since: float | None = None
        self._at_the_gate_since: float | None = None
        self._marked: Refused | None = None

    def attempt(self, *, is_last: bool = False) -> Pending:
        verb = claims.claiming(self._view.access, self._view.project, self._claim)
        return Pending(self._view, verb, partial(self._answer_or_hold, is_last=is_last))

    def _answer_or_hold(self, decision: ClaimResult, *, is_last: bool) -> HttpResponse:
        if is_last or not (isinstance(decision, Refused) and decision.reason in (*holds.HOLDABLE, GATED)):
            return self._answer(decision)
        self._arrived_at = self._arrived_at or decision.at
        self._held_since = self._held_since or time.monotonic()
        waited = time.monotonic() - self._held_since
        if (seconds := min(self._seconds_left(decision, waited), self._longest - waited)) <= 0:
            return self._answer(decision)

        def resume(verdict: object) -> Answer:
            if verdict is STOPPING:
                return self._answer(decision)
            self._view.check_access_again()
            return self.attempt(is_last=verdict is holds.Verdict.LAST_TRY)

        return Wait(
            self._watch(decision, self._arrived_at), resume, seconds=seconds, keepalive=b" ", on_abort=self._unmark
        )

    def _is_guarded(self, refusal: Refused) -> bool:
        """Whether it is the CLI's claim in a protected run, which must not be taken for "done elsewhere"."""
        return self._wait is None and refusal.wait_seconds is not None

    def _seconds_left(self, refusal: Refused, waited: float) -> float:
        if self._wait is not None:
            return min(self._wait, MAX_WAIT_SECONDS if refusal.reason == GATED else MAX_CLAIM_WAIT_SECONDS) - waited
        if refusal.wait_seconds is None:
            return self._usual_wait - waited
        if refusal.reason == GATED:
            self._at_the_gate_since = self._at_the_gate_since or time.monotonic()
            return refusal.wait_seconds - (time.monotonic() - self._at_the_gate_since)
        self._at_the_gate_since = None
        if waited < refusal.wait_seconds:
            return refusal.wait_seconds - waited
        # Behind the gate, the time counts from when anyone last worked towards this job.
        if (last_sign := gate_holds.last_sign_above(refusal)) is None:
            return 0
        if last_sign > refusal.at:
            return max(refusal.wait_seconds, gate_holds.POLL_SECONDS)
        return refusal.wait_seconds - (refusal.at - last_sign).total_seconds()

    def _watch(self, refusal: Refused, since: datetime) -> Watch:
        if not (refusal.reason == GATED or self._is_guarded(refusal)):
            return holds.watch(refusal, retry=self._claim.retry, since=since, key=self._claim.key)
        self._marked = refusal
        starter = Starter.of(self._view.access)
        return gate_holds.begin(self._view.project.id, refusal, starter, retry=self._claim.retry, key=self._claim.key)

    def _unmark(self) -> None:
        if marked := self._marked:
            gate_holds.end(self._view.project.id, marked)
            self._marked = None

    def _answer(self, decision: ClaimResult) -> HttpResponse:
        if isinstance(decision, Refused):
            self._unmark()
            # A whole-plan run skips its job on any other refusal, and ends green with nothing deployed.
            decision = replace(decision, reason="terminal") if self._is_guarded(decision) else decision
        metrics.claims.labels(
            decision.reason if isinstance(decision, Refused) else type(decision).__name__.lower()
        ).inc()
        return self._reply(decision)
