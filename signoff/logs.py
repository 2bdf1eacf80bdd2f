"""The server's and the host's logs: one JSON object a line."""

import logging

import structlog
from structlog.typing import Processor


def start_logging(**always: object) -> None:
    """Sets up logging, with `always` in every line. Tracebacks omit locals: they may be secrets."""
    steps: list[Processor] = [
        structlog.contextvars.merge_contextvars,
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(fmt="iso"),
        structlog.processors.format_exc_info,
    ]
    as_json, library_log = structlog.processors.JSONRenderer(), logging.StreamHandler()
    structlog.configure(processors=[*steps, as_json])
    library_log.setFormatter(structlog.stdlib.ProcessorFormatter(as_json, foreign_pre_chain=steps))
    library_log.setLevel(logging.WARNING)
    # Not the root's handler, which would hear libraries that keep quiet, and their secret URLs.
    logging.lastResort = library_log
    structlog.contextvars.bind_contextvars(**always)
