from orunbase.core.duties import duty
from state.insights import counting

duty(every=5)(counting.count_due)
