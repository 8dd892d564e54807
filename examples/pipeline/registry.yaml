# The one place that says who may emit what, and who runs next.
entry_events: [GOAL_RECEIVED]
terminal_events: [REVIEW_PASSED, ANALYSIS_BLOCKED]
agents:
  analyst:
    subscribes_to: [GOAL_RECEIVED]
    publishes: [ANALYSIS_COMPLETE, ANALYSIS_BLOCKED]
  engineer:
    subscribes_to: [ANALYSIS_COMPLETE, ANALYSIS_SKIPPED, REVIEW_FAILED]
    publishes: [BUILD_COMPLETE]
  reviewer:
    subscribes_to: [BUILD_COMPLETE]
    publishes: [REVIEW_PASSED, REVIEW_FAILED]
  on_call:
    subscribes_to: [PIPELINE_FAILED, '*_SKIPPED']  # any agent may skip, so someone must hear of it
  audit_log:
    subscribes_to: ['*']
