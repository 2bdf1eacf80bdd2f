"""Validates a channel's address. No refusal quotes the address, since it is a secret."""

import asyncio
import logging
import re
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from threading import Thread
from typing import TYPE_CHECKING, TypeVar

import httpx2

from domain.notification import ChannelType
from domain.refusals import Invalid

if TYPE_CHECKING:
    from apprise import NotifyBase

T = TypeVar("T")
LOCAL_SERVICES = {
    *("dbus", "gio", "glib", "gnome", "kde", "macosx", "qt", "windows"),
    *("blink1", "syslog", "vapid"),
}
FILE_OPTIONS = ("template", "keyfile", "subfile", "pgp")


async def service_of(type: ChannelType, url: str) -> str:
    """Returns the name of the service at an address, or refuses the address."""
    if type == "apprise":
        return str((await on_a_thread(lambda: apprise_service(url))).service_name)
    with suppress(httpx2.InvalidURL, ValueError):
        parsed = httpx2.URL(url)
        has_host = re.fullmatch(rb"[\w.:-]+", parsed.raw_host) and 0 <= (parsed.port or 0) < 2**16
        if parsed.scheme in ("http", "https") and has_host:
            return "Webhook"
    raise Invalid("invalid_url", "A webhook needs a URL that begins with https:// or http://.")


def apprise_service(url: str) -> "NotifyBase":
    """Returns Apprise's sender for a URL. The call blocks, the first time for about a second."""
    logging.getLogger("apprise").propagate = False  # It logs addresses, and replies to them.
    from apprise import Apprise, AppriseAsset
    from apprise.plugins import url_to_dict

    parts = service = None
    with suppress(Exception):  # Each plugin has its own errors, which quote the address.
        parts = url_to_dict(url)  # type: ignore[no-untyped-call]
    if parts:
        given = [*parts.get("qsd", ()), *(name for name, value in parts.items() if value)]
        if parts["schema"] in LOCAL_SERVICES or any(n.startswith(FILE_OPTIONS) for n in given):
            advice = "That URL would use a program or a file on this machine. Use another service"
            raise Invalid("local_url", f"{advice}, or leave out its template or key file.")
        # With a time-out of its own, Apprise sends from one small pool that dead endpoints fill.
        asset = AppriseAsset(
            app_id="Signoff", async_mode=False, service_timeout=0, http_redirects=False
        )
        with suppress(Exception):
            service = Apprise.instantiate(parts, asset=asset)
    if service is None or not service.enabled:
        advice = "Apprise cannot use that URL. Give one such as slack://…, mailtos://… or ntfy://…"
        raise Invalid("invalid_url", advice)
    return service


async def on_a_thread(work: Callable[[], T]) -> T:
    """Runs blocking work on a new daemon thread, so it delays neither other work nor an exit."""
    done: Future[T] = Future()
    done.set_running_or_notify_cancel()

    def run() -> None:
        try:
            done.set_result(work())
        except Exception as error:
            done.set_exception(error)

    Thread(target=run, name="notification", daemon=True).start()
    return await asyncio.wrap_future(done)
