cases:
  - name: the tests passed
    history: [{tool: run_tests, args: {commit: 4f2a91c}, result: {passed: true}}]
    call: {tool: deploy, args: {commit: 4f2a91c}}
    expect: {verdict: allow}
  - name: they passed on another commit
    history: [{tool: run_tests, args: {commit: 4f2a91c}, result: {passed: true}}]
    call: {tool: deploy, args: {commit: 77b03de}}
    expect: {verdict: reject, gate: earlier_step, message: run_tests for 77b03de}
  - name: they failed
    history: [{tool: run_tests, args: {commit: 4f2a91c}, result: {passed: false}}]
    call: {tool: deploy, args: {commit: 4f2a91c}}
    expect: {verdict: reject, gate: earlier_step, message: have passed}
  - name: they are still running
    history: [{tool: run_tests, args: {commit: 4f2a91c}, ok: false, pending: true}]
    call: {tool: deploy, args: {commit: 4f2a91c}}
    expect: {verdict: reject, gate: earlier_step, message: have passed}
  - name: no commit
    call: {tool: deploy, args: {}}
    expect: {verdict: reject, gate: earlier_step, cause: call}
