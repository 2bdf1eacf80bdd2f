"""Ends a job that passes one of its limits, or that writes into the disk's reserve.

Measuring a job is slow, and reading the machine's totals is not. So the totals are read many times
a second, and a job is measured when they have grown by as much as it had left, or else seldom.
One thread does that for memory and processes, and another walks folders. Neither needs the event
loop in order to kill.
"""

import asyncio
import math
import os
import signal
import threading
import time
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager
from contextvars import ContextVar
from functools import partial
from pathlib import Path
from typing import get_args

import structlog
from cachetools import LRUCache

from domain.limits import Excess, Resource, RunLimits
from domain.refusals import Refusal
from runtime.host.git.command import printable
from runtime.host.limits import machine, processes
from runtime.host.limits.files import Footprint
from runtime.host.limits.machine import MB
from runtime.host.limits.watch import Reading, Watch

POLL_SECONDS_MIN, POLL_SECONDS_MAX = 0.005, 0.1
FASTEST_MB_PER_SECOND = 4000

HIDDEN_MB = 1000
"""How much of a short command's growth other processes may hide, by deleting files meanwhile."""
WALK_PAUSE_SECONDS, FREEZE_SECONDS_MAX = 0.025, 3
FILE_MB_MIN, BLAMED_MB_MIN, NAMES_MAX = 8, 1, 5
NO_FOLDER = "none"
"""The folder name for work that has no folder. What that work writes elsewhere still counts."""
log = structlog.get_logger()


class Watchdog:
    def __init__(self, root: Path, limits: RunLimits) -> None:
        """`root` is the host's folder, whose disk has the reserve."""
        self.limits, self.root = limits, root
        self._watches: tuple[Watch, ...] = ()
        self._descendants = processes.Descendants()
        self._totals = machine.totals(root)
        self._ceilings = {name: machine.ceiling(name, root) for name in get_args(Resource)}
        self._growth: dict[Resource, float] = dict.fromkeys(get_args(Resource), 0)
        self._on_disk: LRUCache[Path, Reading] = LRUCache(10_000)
        self._reserve_mb = 0.0
        """The reserve in force. On a disk that is already fuller, it is half of what is free."""
        self._reading, self._defending = threading.Lock(), threading.Lock()
        self._has_work = threading.Event()
        self._threads = [
            threading.Thread(target=self._repeat, args=[step], name="watchdog", daemon=True)
            for step in (self._check_machine, self._check_files)
        ]

    @asynccontextmanager
    async def watching(
        self, folder: Path, raised: Mapping[Resource, int], on_excess: Callable[[Excess], None]
    ) -> AsyncIterator[Watch]:
        """Counts every process that is spawned within, and the files in `folder`, as one job's."""
        watch = self._begin(folder, raised, on_excess)
        token = WATCHED.set((self, watch))
        try:
            yield watch
        finally:
            WATCHED.reset(token)
            self._watches = tuple(each for each in self._watches if each is not watch)
            self._on_disk[folder] = watch.readings["disk_mb"]
            if not self._watches:
                self._has_work.clear()
            if watch.excess and (removed := await asyncio.to_thread(watch.make_room)):
                names = [printable(os.path.relpath(each, folder)) for each in removed[:NAMES_MAX]]
                watch.excess = watch.excess.but(removed=tuple(names), removed_count=len(removed))

    @asynccontextmanager
    async def refusing(self) -> AsyncIterator[None]:
        """Watches work outside any Run, such as a trial, and refuses it if it passes a limit."""
        try:
            async with self.watching(self.root / NO_FOLDER, {}, lambda excess: None) as watch:
                yield
        except Refusal:
            watch.require_within_limits()
            raise
        watch.require_within_limits()

    @property
    def file_bytes_max(self) -> int:
        """The size limit for one file, which leaves at least half of the reserve free.

        The watchdog alone would be too late, since `fallocate` makes a file in an instant.
        """
        return int(max(machine.free_mb(self.root) - self._reserve_mb / 2, FILE_MB_MIN) * MB)

    def room_bytes(self) -> int:
        """Returns how much can be written before the reserve is reached."""
        self._read_totals()
        free_mb, reserve_mb = self._free_mb, self._reserve_mb
        return int((free_mb - reserve_mb if free_mb >= reserve_mb else free_mb / 2) * MB)

    async def settle(self, watch: Watch) -> None:
        """Measures once more after a process ends, in case it passed a limit at the last moment."""
        self._read_totals()
        if self._is_in_reserve or self._defending.locked():
            await asyncio.to_thread(self._defend_reserve)
        if not watch.excess and watch.may_be_over("disk_mb", self._growth["disk_mb"] + HIDDEN_MB):
            await asyncio.to_thread(self._walk, watch)

    def _begin(
        self, folder: Path, raised: Mapping[Resource, int], on_excess: Callable[[Excess], None]
    ) -> Watch:
        if not self._watches:  # Whatever filled the disk meanwhile was no job.
            self._reserve_mb = min(self._reserve_mb, machine.free_mb(self.root) / 2)
        self._read_totals()
        limits = self.limits.raised_to(raised)
        readings = {name: Reading(0, growth) for name, growth in self._growth.items()}
        if folder.exists():  # One that was never measured is walked once.
            unknown = Reading(limits.disk_mb, self._growth["disk_mb"])
            readings["disk_mb"] = self._on_disk.get(folder, unknown)
        loop = asyncio.get_running_loop()

        def notify(excess: Excess) -> None:
            loop.call_soon_threadsafe(on_excess, excess)

        watch = Watch(folder, limits, readings, notify)
        self._watches += (watch,)
        self._has_work.set()
        while self._threads:
            self._threads.pop().start()
        return watch

    def _repeat(self, step: Callable[[], float]) -> None:
        while self._has_work.wait():
            try:
                time.sleep(step())
            except Exception:
                log.exception("the watchdog could not measure")
                time.sleep(1)

    def _read_totals(self) -> None:
        """Reads the machine's totals, and adds any rise in them to `_growth`."""
        with self._reading:
            before, self._totals = self._totals, machine.totals(self.root)
            for name, total in self._totals.items():
                self._growth[name] += max(total - before[name], 0)
            self._reserve_mb = min(max(self._reserve_mb, self._free_mb / 2), self.limits.reserve_mb)

    @property
    def _free_mb(self) -> float:
        return -self._totals["disk_mb"]

    @property
    def _is_in_reserve(self) -> bool:
        return self._free_mb < self._reserve_mb

    @property
    def _live(self) -> list[Watch]:
        return [each for each in self._watches if each.temps and not each.excess]

    def _check_machine(self) -> float:
        """Checks the reserve, and the memory and processes of the jobs that are due.

        Returns the seconds until the next check, which are fewer as the reserve comes near.
        """
        self._read_totals()
        if self._is_in_reserve:
            self._defend_reserve()
        live, growth = self._live, dict(self._growth)
        due = [each for each in live if each.is_due(growth, len(live), "memory_mb", "processes")]
        began, by_root = time.thread_time(), self._descendants.by_root() if due else {}
        for watch in sorted(due, key=lambda each: -len(each.pids(by_root))):
            self._check_processes(watch, watch.pids(by_root), growth)
        until_reserve = (self._free_mb - self._reserve_mb) / FASTEST_MB_PER_SECOND
        rest = 3 * (time.thread_time() - began)
        return min(max(until_reserve, rest, POLL_SECONDS_MIN), POLL_SECONDS_MAX)

    def _check_processes(
        self, watch: Watch, pids: list[int], growth: dict[Resource, float]
    ) -> None:
        """Measures one job's processes and memory.

        A fork bomb is ended for its number alone, before anything else is read of it.
        """
        if self._judge(watch, "processes", Reading(len(pids), growth["processes"])):
            return
        found, memory_mb = processes.statuses(pids), watch.readings["memory_mb"].used
        if found != watch.statuses:
            watch.statuses = found
            memory_mb = processes.memory_bytes(found, watch.limits.memory_mb * MB) / MB
        self._judge(watch, "processes", Reading(processes.count(found), growth["processes"]))
        self._judge(watch, "memory_mb", Reading(memory_mb, growth["memory_mb"]))

    def _check_files(self) -> float:
        """Walks one job's folders, and returns a pause that is longer than the walk took."""
        live, began = self._live, time.thread_time()
        due = [each for each in live if each.is_due(self._growth, len(live), "disk_mb")]
        for watch in self._busiest_first(due)[:1]:
            self._walk(watch)
        return max(3 * (time.thread_time() - began), WALK_PAUSE_SECONDS)

    def _busiest_first(self, watches: list[Watch]) -> list[Watch]:
        """Sorts jobs by recent CPU time. Writing takes CPU, so an idle agent is measured last."""
        if len(watches) < 2:
            return watches
        by_root = self._descendants.by_root()

        def rank(watch: Watch) -> tuple[float, float]:
            used = abs(processes.cpu_seconds(watch.pids(by_root)) - watch.cpu_seconds)
            return -used, watch.readings["disk_mb"].at

        return sorted(watches, key=rank)

    def _measure_files(self, watch: Watch) -> tuple[Reading, Footprint]:
        growth, pids = self._growth["disk_mb"], watch.pids(self._descendants.by_root())
        watch.cpu_seconds = processes.cpu_seconds(pids)
        began, footprint = time.thread_time(), watch.footprint(pids)
        return Reading(footprint.used_mb, growth, time.thread_time() - began), footprint

    def _walk(self, watch: Watch) -> None:
        reading, footprint = self._measure_files(watch)
        if reading.used > watch.limits.disk_mb:
            watch.make_room = partial(footprint.make_room, self.root, self._reserve_mb)
        self._judge(watch, "disk_mb", reading)

    def _defend_reserve(self) -> None:
        """Ends the job that has just written most, unless something else took the space.

        All sandboxes stand still meanwhile, or a fast writer would fill the disk during the walk.
        The reserve then halves until there is room again, so a disk that stays full costs nothing.
        """
        with self._defending:
            self._read_totals()
            if not self._is_in_reserve:
                return
            reserve_mb, found = self._reserve_mb, {}
            with self._frozen():
                deadline = time.monotonic() + FREEZE_SECONDS_MAX
                for watch in self._busiest_first(list(self._watches)):
                    if time.monotonic() < deadline:
                        found[watch] = self._measure_files(watch)
                free_mb = machine.free_mb(self.root)
                self._reserve_mb = min(free_mb / 2, reserve_mb)
                if writer := max(found, key=lambda each: found[each][1].recent_mb, default=None):
                    reading, footprint = found[writer]
                    if footprint.recent_mb >= max((reserve_mb - free_mb) / 2, BLAMED_MB_MIN):
                        writer.make_room = partial(footprint.make_room, self.root, reserve_mb)
                        self._end(writer, "disk_mb", reading, math.ceil(reserve_mb))

    @contextmanager
    def _frozen(self) -> Iterator[None]:
        """Stops every watched process for the block.

        A second round catches any forked in the first.
        """
        stopped: set[int] = set()
        try:
            for _ in range(2):
                by_root = self._descendants.by_root()
                pids = [pid for each in self._watches for pid in each.pids(by_root)]
                stopped.update(pids)
                processes.signal_all(pids, signal.SIGSTOP)
            yield
        finally:
            processes.signal_all(stopped, signal.SIGCONT)

    def _judge(self, watch: Watch, resource: Resource, reading: Reading) -> bool:
        """Records a reading, ends the job if it is over its limit, and says whether it was."""
        watch.readings[resource] = reading
        if is_over := reading.used > watch.limits.of(resource):
            self._end(watch, resource, reading)
        return is_over

    def _end(
        self, watch: Watch, resource: Resource, reading: Reading, reserve_mb: int | None = None
    ) -> None:
        """Kills a job's processes.

        The job is told first, so it does not take their end for a crash.
        """
        if not watch.excess:
            used, limit = math.ceil(reading.used), watch.limits.of(resource)
            excess = Excess(resource=resource, used=used, limit=limit, reserve_mb=reserve_mb)
            watch.excess = excess.but(ceiling=self._ceilings[resource])
            watch.notify(watch.excess)
            # A sandbox dies with its first process, however fast it forks.
            processes.signal_all((-root for root in watch.temps), signal.SIGKILL)
            processes.signal_all(watch.pids(processes.Descendants().by_root()), signal.SIGKILL)
            log.warning("job passed a limit", folder=watch.folder.name, resource=resource)


WATCHED = ContextVar[tuple[Watchdog | None, Watch | None]]("watched", default=(None, None))
"""The job that the current task works for. Each process that the task spawns counts as its own."""
