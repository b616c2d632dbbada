from orunbase.core.duties import duty
from state.tfstate import dead_locks, indexing, old_versions

duty(every=15)(dead_locks.announce)
duty(every=5, outside=True)(indexing.index_next)
duty(every=600, outside=True)(old_versions.remove_some)
