"""The JSON API, with one module of routes for each resource. The CLI and the pages call it too."""
