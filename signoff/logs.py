"""The server's and the host's logs."""

import structlog


def start_logging() -> None:
    """Tracebacks show no local variables, which may hold secrets."""
    plain = structlog.dev.ConsoleRenderer(
        colors=False, exception_formatter=structlog.dev.plain_traceback
    )
    stamp = structlog.processors.TimeStamper(fmt="iso")
    structlog.configure(processors=[structlog.processors.add_log_level, stamp, plain])
