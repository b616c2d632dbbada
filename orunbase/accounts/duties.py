from orunbase.accounts import key_warnings, old_entries, token_use
from orunbase.core.duties import duty

duty(every=1)(token_use.save_noted)
duty(every=300)(key_warnings.announce_some)
duty(every=300)(old_entries.remove_some)
