"""Server-rendered pages. They only read: their forms are sent to the API."""

from web.pages import (
    audit,
    board,
    evidence,
    fleet,
    inbox,
    librarian,
    live,
    notification,
    palette,
    people,
    policy,
    review,
    run,
    signin,
    task,
)

ROUTERS = [
    each.router
    for each in (
        audit,
        board,
        evidence,
        fleet,
        inbox,
        librarian,
        live,
        notification,
        palette,
        people,
        policy,
        review,
        run,
        signin,
        task,
    )
]
