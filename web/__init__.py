"""The JSON API and the pages. Only this package knows HTTP."""
