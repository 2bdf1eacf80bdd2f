"""Expected noes. Clients match on `code`; people read `advice`."""


class Refusal(Exception):
    """The present state does not allow it."""

    def __init__(self, code: str, advice: str, **facts: object) -> None:
        super().__init__(advice)
        self.code = code
        self.advice = advice
        self.facts = facts


class NotFound(Refusal):
    """There is no such thing."""


def no_such(kind: str, name: str) -> NotFound:
    return NotFound(f"{kind}_not_found", f"There is no {kind} {name!r}.")


class NotSignedIn(Refusal):
    def __init__(self) -> None:
        super().__init__("unauthenticated", "Send a token that has not ended, or sign in.")


class Forbidden(Refusal):
    """The caller may see it, and may not do this."""


class Invalid(Refusal):
    """The input is wrong, whatever the state."""


class Gone(Refusal):
    """It was possible once, and never will be again."""


class Unavailable(Refusal):
    """A part of Signoff is down. The same call may work later."""
