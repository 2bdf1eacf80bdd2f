"""The programs and processes that `signoff up` looks after."""
