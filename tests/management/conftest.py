from tests.accounts.conftest import orunbase
from tests.login.conftest import quick_hashing

__all__ = ["orunbase", "quick_hashing"]
