"""The web application with nothing behind it, for its table of routes and its schema."""

from types import SimpleNamespace

from web.app import create_app

APPLICATION = create_app(SimpleNamespace(url="http://127.0.0.1"), ())
