from uuid import uuid4

import pytest

from tests.upgrades.database import Database


@pytest.fixture
def database(product):
    """An empty one, in the shared installation's PostgreSQL."""
    name = f"test_{uuid4().hex}"
    with product.database() as connection:
        connection.execute(f"CREATE DATABASE {name}")
        yield Database(product, name)
        connection.execute(f"DROP DATABASE {name} WITH (FORCE)")
