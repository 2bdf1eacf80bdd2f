"""Calls to a server that the Run has started. In a private network, they send nothing out."""

import re
from dataclasses import replace

from domain.assessment.placeholders import NUMBER
from domain.assessment.programs.usage import Usage, read_arguments, read_table

LOOPBACK = re.compile(
    rf"(https?://)?(localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1\])(:[\d{NUMBER}]+)?([/?#].*)?", re.S
)
METHODS = {"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"}
CLIENTS = read_table(r"""
curl: host; write -o -D -c --output --dump-header --cookie-jar;
    read -d -F -T -b --data --data-binary --data-urlencode --json --form --upload-file --cookie;
    text -X -H -A -e -u -w -m --request --header --user-agent --user --write-out --data-raw
    --max-time --connect-timeout --retry --retry-delay --retry-max-time;
    flag -s -S -f -i -I -L -v -k -N -g -G -4 -6 --silent --show-error --fail --fail-with-body
    --include --head --location --verbose --insecure --no-buffer --get --compressed
    --retry-connrefused --retry-all-errors
wget: host; write -O --output-document; text -T -t --timeout --tries --header --method --post-data;
    flag -q -S --quiet --server-response --spider --retry-connrefused
http|xh: host read; flag -b -h -v -j -f --body --headers --json --form --ignore-stdin --check-status
nc|ncat|netcat: host text; text -w; flag -z -v
""")
"""The network clients, with only those options that cannot lead to another host."""


def usage_on_loopback(program: str, words: list[str]) -> Usage | None:
    """Returns the usage by which to judge a client, if all its addresses are on the loopback."""
    if not (usage := CLIENTS.get(program)):
        return None
    given = read_arguments(usage, words)
    addresses = given.operands
    if usage.operands != ("host",):  # One address comes first, or else after a method.
        addresses = [each for each in addresses if each not in METHODS][:1]
    is_plain = all(name in usage.options for name, _ in given.options)
    if not (is_plain and addresses and all(map(LOOPBACK.fullmatch, addresses))):
        return None
    return replace(usage, operands=("text", *usage.operands[1:]))
