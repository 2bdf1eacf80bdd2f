"""The journal's database. It outlives a host process, unless it is lost."""

import sqlite3


class Disk(sqlite3.Connection):
    """Lets the host die on either side of a commit, and lets a commit find the disk full."""

    def __init__(self, fuse):
        super().__init__(":memory:")
        self._fuse = fuse
        self.full = False

    def __exit__(self, kind, error, traceback):
        if kind or not self.in_transaction:
            return super().__exit__(kind, error, traceback)
        try:
            if self.full:
                refused = sqlite3.OperationalError("database or disk is full")
                refused.sqlite_errorcode = sqlite3.SQLITE_FULL
                raise refused
            self._fuse.burn("before a commit")
            self.commit()
        finally:
            self.rollback()
        self._fuse.burn("after a commit")
        return False
