"""The read models. Start with `board`, `inbox` and `evidence_graph`, then read `projector`.

Each projection is a module that maps events to rows (`change.Projection`).
"""
