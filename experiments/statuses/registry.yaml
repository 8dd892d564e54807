entry_events: [TICKET_OPENED]
terminal_events: [TICKET_DUPLICATE, NEEDS_DETAILS, RELEASE_LIVE, RELEASE_ROLLED_BACK]
agents:
  triager:
    subscribes_to: [TICKET_OPENED]
    publishes: [BUG_CONFIRMED, TICKET_DUPLICATE, NEEDS_DETAILS]
  engineer:
    subscribes_to: [BUG_CONFIRMED, TESTS_RED, CHANGES_REQUESTED, VULNERABILITY_FOUND]
    publishes: [PATCH_READY, PATCH_BLOCKED]
  tester:
    subscribes_to: [PATCH_READY]
    publishes: [TESTS_GREEN, TESTS_RED, TESTS_FLAKY]
  reviewer:
    subscribes_to: [TESTS_GREEN]
    publishes: [REVIEW_APPROVED, CHANGES_REQUESTED]
  auditor:
    subscribes_to: [REVIEW_APPROVED]
    publishes: [AUDIT_CLEAN, VULNERABILITY_FOUND]
  releaser:
    subscribes_to: [AUDIT_CLEAN]
    publishes: [RELEASE_LIVE, RELEASE_ROLLED_BACK]
  on_call:
    subscribes_to: [PIPELINE_FAILED, PATCH_BLOCKED, TESTS_FLAKY, '*_SKIPPED']
