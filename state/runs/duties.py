from orunbase.core.duties import duty
from state.runs import expiry, retention

# In the pool that serves heartbeats, so that a sweep proves that they could be served.
duty(every=expiry.SWEEP_SECONDS, urgent=True)(expiry.sweep)
duty(every=60)(retention.apply)
