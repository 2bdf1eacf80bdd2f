"""Argon2id, on threads of its own, so that a flood of attempts stalls nothing else."""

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
        return await self._run(lambda: HASHER.hash(_typed(password)))

    async def matches(self, hashed: str | None, password: str) -> bool:
        """With no hash it does the same work, so its time does not tell who has an account."""
        try:
            await self._run(lambda: HASHER.verify(hashed or self._decoy.result(), _typed(password)))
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


def _typed(password: str) -> str:
    """Keyboards differ in how they encode an accented letter."""
    return normalize("NFKC", password)
