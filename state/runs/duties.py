from orunbase.core.duties import duty
from state.runs import expiry, gate_holds, reporting, retention

# Sweeps share the heartbeats' threads. If those are stuck the sweeps stop too, and the gap counts as an outage.
duty(every=expiry.SWEEP_SECONDS, urgent=True)(expiry.sweep)
duty(every=0.5)(reporting.report_news)
duty(every=2)(reporting.report_quiet_runs)
duty(every=2)(reporting.report_busy_runs)
duty(every=10)(gate_holds.end_marks_from_the_future)
duty(every=60)(retention.remove_expired)
