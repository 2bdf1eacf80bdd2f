"""The parts of a backup: its file, the database, and what the host keeps."""
