# A required earlier step.
version: 1
tools: tools.json
writes: [deploy]

gates:
  - name: earlier_step
    tools: deploy
    rules:
      - require: "called('run_tests', {'commit': args.commit}, {'passed': true})"
        message: Call run_tests for ${args.commit}, and deploy only once they have passed.
