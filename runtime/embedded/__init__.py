"""The programs and processes that `signoff up` installs, starts and stops."""
