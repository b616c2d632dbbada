from orunbase.accounts import token_use
from orunbase.core.duties import duty

duty(every=1)(token_use.save_noted)
