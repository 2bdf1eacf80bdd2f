"""The read side. `board`, `inbox` and `evidence_graph` are SQL over rows that are ready to show.

The pages of one Run, task or project also read folded state, through `Reader.state`.
"""
