"""Server-rendered pages. They only read: their forms are sent to the API."""

from web.pages import board, inbox, live, run, signin

ROUTERS = [each.router for each in (board, inbox, live, run, signin)]
