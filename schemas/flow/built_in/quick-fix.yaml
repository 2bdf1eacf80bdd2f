schemaVersion: 1
name: quick-fix
metadata:
  summary: An agent implements the task, the project's tests check it, and a person reviews it.
nodes:
  - id: implement
    type: ai_coding
    action:
      prompt: |
        {{ task.prompt }}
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
      failure: implement
    rework:
      allowedTargets: [implement]
      maxLoops: 2

  - id: review
    type: human
    finish:
      human:
        decisions: [approve, rework]
    transitions:
      approve: done
      rework: implement
    rework:
      allowedTargets: [implement]
      maxLoops: 10
      resetTargets: [check]
