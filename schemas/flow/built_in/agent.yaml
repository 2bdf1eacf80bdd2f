schemaVersion: 1
name: agent
standalone: true
metadata:
  summary: A standalone agent gives its reply. If it changed code, that is tested and reviewed.
nodes:
  - id: work
    type: ai_coding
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
      failure: work
    rework:
      allowedTargets: [work]
      maxLoops: 2

  - id: review
    type: human
    finish:
      human:
        decisions: [approve, rework]
    transitions:
      approve: done
      rework: work
    rework:
      allowedTargets: [work]
      maxLoops: 10
      resetTargets: [check]
