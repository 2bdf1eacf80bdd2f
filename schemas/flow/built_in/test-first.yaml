schemaVersion: 1
name: test-first
metadata:
  summary: A test is seen to fail because of the bug before the fix is written.
requirements:
  - name: a test command
    probe: test -n "$SIGNOFF_TEST_COMMAND"
    hint: Set one with `signoff project set --test COMMAND`.
nodes:
  - id: reproduce
    type: ai_coding
    session: work
    settings:
      timeoutMs: 1800000
    retry_safe: true
    action:
      prompt: |
        {{ task.prompt }}

        Do not fix this yet. Add a test that fails because of this bug, and change nothing else.
    pre_finish:
      gates:
        - {id: wrote-a-test, kind: artifact_required, must_touch: ["**"]}
        - id: tests-fail
          kind: command_check
          command: |
            if bash -c "$SIGNOFF_TEST_COMMAND"; then
              echo "The tests pass, so none of them shows the bug."
              exit 1
            fi
    transitions:
      success: fix
    rework:
      allowedTargets: [reproduce]
      maxLoops: 2

  - id: fix
    type: ai_coding
    session: work
    action:
      prompt: |
        {{ task.prompt }}

        A new test now fails because of this bug. Fix the bug, and do not weaken the test.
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
      failure: fix
    rework:
      allowedTargets: [fix]
      maxLoops: 2

  - id: review
    type: human
    finish:
      human:
        decisions: [approve, rework]
    transitions:
      approve: done
      rework: fix
    rework:
      allowedTargets: [fix, reproduce]
      workspacePolicies: [keep, rewind-to-node-checkpoint]
      maxLoops: 10
      resetTargets: [check]
