schemaVersion: 1
name: doctested
metadata:
  summary: The check runs only the new file's examples, because the sample's own tests still fail.
nodes:
  - id: implement
    type: ai_coding
    action: {prompt: "{{ task.prompt }}"}
    transitions: {success: check}

  - id: check
    type: check
    action: {command: python3 -m doctest -v euros.py}
    transitions: {success: review}

  - id: review
    type: human
    settings: {criticality: low}
    finish:
      human: {decisions: [approve, rework]}
    transitions: {approve: done, rework: implement}
    rework: {allowedTargets: [implement], maxLoops: 3}
