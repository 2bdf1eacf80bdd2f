import json
import subprocess
import sys

LOGGING = """
import logging, urllib3
from signoff.logs import start_logging
start_logging(host="local")
logging.getLogger("uvicorn.error").info("Started")
logging.getLogger("urllib3.connection").warning("Bad headers from /hooks/secret")
logging.getLogger("uvicorn.error").error("Failed", exc_info=ZeroDivisionError())
"""


def test_a_librarys_error_is_one_json_line_and_a_quiet_library_stays_quiet():
    logged = subprocess.run([sys.executable, "-c", LOGGING], capture_output=True, check=True)
    line = json.loads(logged.stderr)
    assert (line["event"], line["host"]) == ("Failed", "local")
    assert "ZeroDivisionError" in line["exception"]
