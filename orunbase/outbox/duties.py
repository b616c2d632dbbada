from orunbase.core.duties import duty
from orunbase.outbox import endpoints, old_deliveries
from orunbase.outbox.sender import Sender

duty(every=0.25)(Sender().work)
duty(every=60)(endpoints.remove_deleted)
duty(every=300)(old_deliveries.remove_some)
