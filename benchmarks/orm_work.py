"""The Django task that every system runs. Importing this sets Django up."""

import os
from importlib.util import find_spec
from urllib.parse import unquote, urlsplit

import django
from django.conf import settings
from django.db import models

_url = urlsplit(os.environ.get("DATABASE_URL", ""))
settings.configure(
    DATABASES={
        "default": {
            "ENGINE": "django.db.backends.postgresql",
            "NAME": _url.path[1:],
            "USER": unquote(_url.username or ""),
            "PASSWORD": unquote(_url.password or ""),
            "HOST": _url.hostname,
            "PORT": _url.port,
            # A peer's best setting, which keeps its connections. Taskcore has Django's default.
            "CONN_MAX_AGE": None if "QUEUE" in os.environ else 0,
        }
    },
    INSTALLED_APPS=["django_tasks_db"] if find_spec("django_tasks_db") else [],
    TASKS={"default": {"BACKEND": "django_tasks_db.DatabaseBackend"}},
    DEFAULT_AUTO_FIELD="django.db.models.BigAutoField",
)
django.setup()


class Product(models.Model):
    price = models.IntegerField()

    class Meta:
        app_label = "shop"


class Sale(models.Model):
    number = models.IntegerField()
    price = models.IntegerField()

    class Meta:
        app_label = "shop"


def sell(number: int) -> int:
    product = Product.objects.get(id=number % 1000)
    return Sale.objects.create(number=number, price=product.price).id
