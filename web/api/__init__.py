"""The JSON API. The CLI and the pages' buttons call it too."""

from web.api import account, evidence, project, request, review, run, runner, task

ROUTERS = [each.router for each in (account, evidence, project, request, review, run, runner, task)]
