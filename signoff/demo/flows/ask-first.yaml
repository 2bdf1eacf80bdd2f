schemaVersion: 1
name: ask-first
metadata:
  summary: A person fills in a form, and the agent builds from its answers.
nodes:
  - id: intake
    type: form
    settings: {form_schema: ./tip.json, criticality: low}
    transitions: {success: implement}

  - id: implement
    type: ai_coding
    action:
      prompt: |
        {{ task.prompt }}
        The tip is {{ steps.intake.vars.percent }} percent, rounded {{ steps.intake.vars.rounding }}.
    transitions: {success: check}

  - id: check
    type: check
    action: {command: python3 -m doctest -v tip.py}
    transitions: {success: review}

  - id: review
    type: human
    finish:
      human: {decisions: [approve, rework]}
    transitions: {approve: done, rework: implement}
    rework: {allowedTargets: [implement], maxLoops: 3}
