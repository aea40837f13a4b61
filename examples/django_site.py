"""A Django view that notifies a chat, and never waits for the platform.

    python examples/django_site.py runserver
    msglife run --deliver-only

The web workers only store, so they need no token. With a PostgreSQL store, pass
`connection=django.db.connection` too, and the message commits with the order.
"""

import os

from django.conf import settings
from django.core.management import execute_from_command_line
from django.core.management.utils import get_random_secret_key
from django.http import HttpRequest, JsonResponse
from django.urls import path
from django.views.decorators.http import require_POST

from msglife_core import Outbox

settings.configure(
    ROOT_URLCONF=__name__, SECRET_KEY=get_random_secret_key(), ALLOWED_HOSTS=["127.0.0.1"]
)
outbox = Outbox.from_config()


@require_POST
def ship(request: HttpRequest, order: int) -> JsonResponse:
    # With the key, a request that is sent twice still makes one message.
    text, key = f"Order {order} has shipped.", f"shipped-{order}"
    result = outbox.enqueue(os.environ["ORDERS_CHAT"], text, key=key)
    return JsonResponse({"message": result.id})


urlpatterns = [path("orders/<int:order>/ship", ship)]

if __name__ == "__main__":
    execute_from_command_line()
