from orunbase.accounts import keys
from orunbase.core.startup import before_serving

before_serving(keys.check_master_keys)
