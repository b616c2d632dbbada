from orunbase.core.duties import duty
from state.objects import uploads

duty(every=600)(uploads.expire_idle)
