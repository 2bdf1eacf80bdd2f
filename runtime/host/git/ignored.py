"""The folders that tools build. They count as no change, and can be built again."""

BUILT = (".venv/", "node_modules/", "__pycache__/", ".pytest_cache/", "*.egg-info/")
INSTALLED = (*BUILT, "target/")
NOT_INSTALLED = (".", *(f":(exclude,glob)**/{each}**" for each in INSTALLED))
"""Git's pathspecs for everything else."""
