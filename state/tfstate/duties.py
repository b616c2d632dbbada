from orunbase.core.duties import duty
from state.tfstate import dead_locks

duty(every=15)(dead_locks.announce)
