"""Server-rendered pages. They only read: their forms are sent to the API."""

from web.pages import board, evidence, inbox, live, policy, review, run, signin

ROUTERS = [each.router for each in (board, evidence, inbox, live, policy, review, run, signin)]
