from orunbase.core.duties import duty
from state.secrets import rotation

duty(every=300)(rotation.announce_some)
