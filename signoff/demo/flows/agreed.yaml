schemaVersion: 1
name: agreed
metadata:
  summary: Two agents draft a decision. If they disagree, a person settles it.
nodes:
  - id: decide
    type: consensus
    prompt: "{{ task.prompt }}"
    participants: [{id: first}, {id: second}]
    material_axes: [fairness, simplicity]
    settings: {criticality: low}
    transitions: {success: record}

  - id: record
    type: ai_coding
    action: {prompt: "Record this in DECISIONS.md:\n{{ artifacts.consensus_plan.content }}\n---"}
    transitions: {success: review}

  - id: review
    type: human
    finish:
      human: {decisions: [approve, rework]}
    transitions: {approve: done, rework: record}
    rework: {allowedTargets: [record], maxLoops: 3}
