schemaVersion: 1
name: plan-first
metadata:
  summary: A person approves a plan before any code is written, and reviews the tested result.
nodes:
  - id: plan
    type: ai_coding
    session: work
    settings:
      workspaceAccess: read
    action:
      prompt: |
        {{ task.prompt }}

        Do not change anything yet. Read the code, then reply with a plan in Markdown: what you will
        change and where, how it will be tested, and what you are unsure of. Your last message is
        the plan.
    output:
      produces:
        - {id: plan, kind: plan, requiredFor: [merge]}
    transitions:
      success: plan-review

  - id: plan-review
    type: human
    settings:
      plan_review:
        plan_document_artifact: plan
    finish:
      human:
        decisions: [approve, rework]
        commentsVar: plan_notes
    transitions:
      approve: implement
      rework: plan
    rework:
      allowedTargets: [plan]
      maxLoops: 5

  - id: implement
    type: ai_coding
    session: work
    input:
      requires:
        - {artifact: plan, inline: true}
    action:
      prompt: |
        {{ task.prompt }}

        The plan below is approved. Carry it out, with tests.
        {{ plan_notes }}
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
      allowedTargets: [implement, plan]
      workspacePolicies: [keep, rewind-to-node-checkpoint]
      maxLoops: 10
      resetTargets: [check]
