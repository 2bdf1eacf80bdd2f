# The demo's board, in the order of creation. The fix comes last, so its Run is the newest.
- title: Explain how a bill is split
  prompt: Explain what `split` does. Change nothing.
  flow: agent
  launch: true

- title: Decide who pays the odd cent
  prompt: A bill seldom divides evenly. Who should pay the odd cent?
  flow: agreed
  bindings: {second: scripted-rival}
  launch: true

- title: Show cents as an amount of money
  prompt: Add `money.py`, which shows 1050 cents as `$10.50`.
  flow: judged
  launch: true

- title: Add a tip to the bill
  prompt: Add `tip.py`, which adds the usual tip to a bill.
  flow: ask-first
  mode: work-along
  launch: true

- title: Split a bill by what each person ordered
  prompt: Take a list of amounts for each person, and share only the common items.
  priority: low

- title: Convert a bill to euros
  prompt: Add `euros.py`, which converts cents at today's rate.
  flow: doctested
  launch: true  # The agent wants a host that the project does not list.

- title: "Fix the failing test: a split bill loses cents"
  prompt: "`split` drops the remainder, so the shares do not add up to the bill. Make the tests pass."
  priority: high
  mode: work-along  # So that the demo shows a permission.
  launch: true
