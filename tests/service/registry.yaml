entry_events: [GOAL]
terminal_events: [BUILT]
agents:
  analyst: {subscribes_to: [GOAL], publishes: [ANALYSED]}
  engineer: {subscribes_to: [ANALYSED], publishes: [BUILT]}
