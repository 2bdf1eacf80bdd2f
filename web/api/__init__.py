"""The JSON API. The CLI and the pages' buttons call it too."""

from web.api import (
    account,
    ask_agent,
    audit,
    connection,
    evidence,
    fleet,
    librarian,
    mcp,
    notification,
    people,
    policy,
    project,
    promotion,
    request,
    review,
    run,
    runner,
    signin,
    takeover,
    task,
)

ROUTERS = [
    each.router
    for each in (
        account,
        ask_agent,
        audit,
        connection,
        evidence,
        fleet,
        librarian,
        mcp,
        notification,
        people,
        policy,
        project,
        promotion,
        request,
        review,
        run,
        runner,
        signin,
        takeover,
        task,
    )
]
