"""Opening a study, freezing it, assessing what is frozen, and the verdict."""
