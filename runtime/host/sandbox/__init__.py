"""The sandbox of each process: its mounts, toolchains, package caches and ports."""
