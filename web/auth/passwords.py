"""Hashes passwords with Argon2id, on separate threads so that many attempts stall nothing else."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from secrets import token_hex
from typing import TypeVar
from unicodedata import normalize

from argon2 import PasswordHasher
from argon2.exceptions import VerifyMismatchError

from domain.account import Throttled

T = TypeVar("T")
AT_ONCE_MAX, WAITING_MAX = 2, 64
HASHER = PasswordHasher(time_cost=2, memory_cost=19 * 1024, parallelism=1)


class Passwords:
    def __init__(self) -> None:
        self._threads = ThreadPoolExecutor(AT_ONCE_MAX, "argon2")
        self._decoy = self._threads.submit(HASHER.hash, token_hex())
        self._waiting = 0

    async def hash(self, password: str) -> str:
        return await self._run(lambda: HASHER.hash(_normalised(password)))

    async def matches(self, hashed: str | None, password: str) -> bool:
        """Verifies a password. Without a hash it checks a decoy, so timing reveals no account."""
        try:
            await self._run(
                lambda: HASHER.verify(hashed or self._decoy.result(), _normalised(password))
            )
        except VerifyMismatchError:
            return False
        return hashed is not None

    async def _run(self, work: Callable[[], T]) -> T:
        if self._waiting >= WAITING_MAX:
            raise Throttled(seconds=1)
        self._waiting += 1
        try:
            return await asyncio.wrap_future(self._threads.submit(work))
        finally:
            self._waiting -= 1


def _normalised(password: str) -> str:
    """Normalises a password, since keyboards differ in how they encode an accented letter."""
    return normalize("NFKC", password)
