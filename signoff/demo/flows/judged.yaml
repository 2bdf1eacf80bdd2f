schemaVersion: 1
name: judged
metadata:
  summary: The code changes after a judge has read it, so the review shows the judgment as stale.
nodes:
  - id: implement
    type: ai_coding
    action: {prompt: "{{ task.prompt }}"}
    transitions: {success: judge}

  - id: judge
    type: judge
    action: {prompt: "Judge whether the change does this: {{ task.prompt }}"}
    transitions: {success: changelog}

  - id: changelog
    type: cli
    action:
      command: echo "- {{ task.title }}" > CHANGES.md
    transitions: {success: check}

  - id: check
    type: check
    action: {command: python3 -m doctest -v money.py}
    transitions: {success: review}

  - id: review
    type: human
    settings: {criticality: low}
    finish:
      human: {decisions: [approve, rework]}
    transitions: {approve: done, rework: implement}
    rework: {allowedTargets: [implement], maxLoops: 3}
