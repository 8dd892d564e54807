version: 1
status:
  registry: {file: registry.yaml}
  allowed_suffixes: [_SKIPPED]
