version: 1
max_rejections: 3
status:
  registry:
    file: registry.yaml
  exempt: [audit_log]
  # For `forestall contracts`: the files that tell each agent what to emit.
  agents:
    analyst:
      prompts: prompts/analyst.md
      schema: schemas/analyst.json
    engineer:
      prompts: prompts/engineer.md
    reviewer:
      prompts: prompts/reviewer.md
