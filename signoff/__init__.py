"""The top layer: the CLI, settings, the demo, and the wiring of the server and the host."""

import os
import sys

# Our packages have common names. A `web` or `runtime` folder of the user's must not come first.
sys.path.insert(0, os.path.dirname(os.path.dirname(os.path.abspath(__file__))))
