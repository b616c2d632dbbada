from orunbase.accounts.login import purge
from orunbase.core.duties import duty

duty(every=600)(purge.purge)
