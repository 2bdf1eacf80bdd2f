"""Turns views into HTML: the Jinja environment, and the filters and layouts that it uses."""
