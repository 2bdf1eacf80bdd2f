"""The servers' end of the link to the hosts."""
