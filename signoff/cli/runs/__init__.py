"""Commands that launch Runs, follow them and look back on them."""
