from django.conf import settings

from orunbase.core.duties import duty
from orunbase.notifications.postman import Postman

if settings.EMAIL_HOST:
    duty(every=0.5)(Postman().work)
