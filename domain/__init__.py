"""Pure rules: events, state, decisions. Time and ids are always arguments."""
