"""The routes of each model API, as patterns for `METHOD /path` below the API's base address.

No pattern admits `%`, `//` or `..`, so no server can read an admitted path as another route.
"""

MODEL = r"[A-Za-z0-9][A-Za-z0-9_-]*(\.[A-Za-z0-9_-]+)*"
CATALOGUE = rf"GET /models(/{MODEL})?"
ANTHROPIC = ("POST /messages", "POST /messages/count_tokens", CATALOGUE)
OPENAI = (
    *("POST /responses", "POST /responses/compact", "POST /chat/completions", CATALOGUE),
    *("POST /alpha/search", "POST /images/(generations|edits)"),  # Codex's tools call these models.
)
GOOGLE = (
    rf"POST /models/{MODEL}:(generateContent|streamGenerateContent|countTokens)",
    rf"POST /models/{MODEL}:(embedContent|batchEmbedContents)",
    CATALOGUE,
)


def routes_to(address: str, *patterns: str, under: str = "") -> dict[str, str]:
    """Maps each route's pattern to the address that serves it.

    `under` is a pattern for the API's version, where the agent adds that to the address.
    """
    return {each.replace(" ", f" {under}", 1): address.strip() for each in patterns}
