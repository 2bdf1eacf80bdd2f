"""Makes one attempt to send a message. A reported problem never quotes the address or the reply."""

import asyncio
import hmac
import re
import time
from base64 import b64decode, b64encode
from collections.abc import Mapping

import httpx2

from commands.notification.address import apprise_service, on_a_thread
from domain.refusals import Refusal
from domain.values import Problem
from schemas.notification import Message

SOCKET_SECONDS, ATTEMPT_SECONDS = 10, 30
ADVICE = "Check the service, and the channel's URL."
UNREACHABLE = Problem(code="channel_unreachable", message=f"It could not be reached. {ADVICE}")
TIMED_OUT = Problem(code="channel_timed_out", message=f"It did not answer in time. {ADVICE}")
NOT_SENT = Problem(code="channel_failed", message=f"Apprise could not send to it. {ADVICE}")


async def send(sealed: Mapping[str, str], message: Message) -> Problem | None:
    """Sends a message to a channel, and returns the problem if that fails.

    If the process dies just after this, the message is sent again under the same id.
    """
    sender = _post if sealed["key"] else _apprise
    try:
        async with asyncio.timeout(ATTEMPT_SECONDS):
            return await on_a_thread(lambda: sender(sealed, message))
    except Refusal as refusal:
        return Problem.of(refusal)
    except (TimeoutError, httpx2.TimeoutException):
        return TIMED_OUT
    except Exception:
        return UNREACHABLE


def _post(sealed: Mapping[str, str], message: Message) -> Problem | None:
    """Posts a webhook, signed as Standard Webhooks specifies. The reply's body is not read."""
    url, key = sealed["url"], b64decode(sealed["key"].removeprefix("whsec_"))
    id, now, body = f"msg_{message.id}", str(int(time.time())), message.payload
    signature = hmac.digest(key, f"{id}.{now}.".encode() + body, "sha256")
    headers = {
        "content-type": "application/json",
        "webhook-id": id,
        "webhook-timestamp": now,
        "webhook-signature": f"v1,{b64encode(signature).decode()}",
    }
    is_secure = url.lower().startswith("https:")  # No proxy may see an address in the clear.
    with (
        httpx2.Client(timeout=SOCKET_SECONDS, trust_env=is_secure, verify=is_secure) as client,
        client.stream("POST", url, content=body, headers=headers, follow_redirects=False) as reply,
    ):
        return None if reply.is_success else _refused(reply.status_code)


def _apprise(sealed: Mapping[str, str], message: Message) -> Problem | None:
    service = apprise_service(sealed["url"])
    from apprise import Apprise

    service.socket_connect_timeout = service.socket_read_timeout = SOCKET_SECONDS
    # Apprise would turn text into Markdown by escaping all of it, which breaks the links.
    format = "markdown" if service.resolve_format("text") == "markdown" else "text"
    body = message.text(as_markdown=format == "markdown")
    with Apprise(service).notify(body, message.subject, body_format=format) as result:
        if result:
            return None
        status = re.search(r"error=(\d{3})\b", " ".join(map(str, result.logs())))
    return _refused(int(status[1])) if status else NOT_SENT


def _refused(status: int) -> Problem:
    advice = "Redirects are not followed, so give the final URL." if status // 100 == 3 else ADVICE
    return Problem(code="channel_refused", message=f"It answered with HTTP {status}. {advice}")
