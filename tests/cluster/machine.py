"""Runs a command once the test has plugged a cable into this process's network namespace."""

import os
import sys

from pyroute2 import IPRoute

if __name__ == "__main__":
    network, *command = sys.argv[1:]
    sys.stdin.readline()
    with IPRoute() as links:
        for index in (*links.link_lookup(ifname="lo"), *links.link_lookup(ifname="cable")):
            links.link("set", index=index, state="up")
        links.addr("add", index=index, address=f"{network}.2", prefixlen=24)
        links.route("add", dst="default", gateway=f"{network}.1")
    os.execv(command[0], command)
