import asyncio
import os
from pathlib import Path

from runtime.host.context import HostContext
from runtime.host.sandbox.sandbox import SandboxSpec


def test_the_least_recently_used_caches_go_first_unless_a_job_uses_them(tmp_path):
    context, root = HostContext.under(tmp_path, None, cache_mb=2.5), tmp_path / "host/caches"
    for used, part in enumerate(("busy/pip", "a/npm", "b/pip", "a/pip")):
        (root / part).mkdir(parents=True)
        (root / part / "file").write_bytes(bytes(2**20))
        os.utime(root / part / "file", (used, used))

    async def trim_during_a_job():
        async with context.caches.added_to(
            SandboxSpec(cwd=tmp_path), "busy", tmp_path, shared=True
        ):
            await context.caches.trim()

    asyncio.run(trim_during_a_job())
    assert sorted(str(each.parent.relative_to(root)) for each in root.rglob("file")) == [
        "a/pip",
        "busy/pip",
    ]


def test_without_overlays_a_job_gets_a_copy(tmp_path):
    context = HostContext.under(tmp_path, None)

    async def write(name, shared):
        spec = SandboxSpec(cwd=tmp_path, sandboxed=False)
        async with context.caches.added_to(spec, "p", tmp_path, shared=shared) as cached:
            (folder := Path(cached.env["CARGO_HOME"], "registry")).joinpath(name).touch()
            return sorted(os.listdir(folder))

    assert asyncio.run(write("trusted", shared=True)) == ["trusted"]
    assert asyncio.run(write("agent", shared=False)) == ["agent", "trusted"]
    assert os.listdir(tmp_path / "host/caches/p/cargo/registry") == ["trusted"]
