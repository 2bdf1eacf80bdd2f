schemaVersion: 1
name: scratch
metadata:
  summary: You talk with an agent until you end the dialog. What it changed is tested and reviewed.
nodes:
  - id: dialog
    type: dialog
    action:
      prompt: |
        {{ task.prompt }}
    output:
      produces:
        - id: reply
          kind: log
    transitions:
      success: check

  - id: check
    type: check
    action:
      use: test
    settings:
      timeoutMs: 1800000
    retry_safe: true
    transitions:
      success: review
      failure: dialog
    rework:
      allowedTargets: [dialog]
      maxLoops: 2

  - id: review
    type: human
    finish:
      human:
        decisions: [approve, rework]
    transitions:
      approve: done
      rework: dialog
    rework:
      allowedTargets: [dialog]
      maxLoops: 10
      resetTargets: [check]
