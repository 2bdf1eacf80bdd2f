"""What a process is shut in with: its sandbox, its toolchains and its ports."""
