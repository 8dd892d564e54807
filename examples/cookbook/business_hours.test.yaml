now: 2024-05-15T15:00:00Z
cases:
  - name: opening time in summer
    now: 2024-05-15T13:00:00Z
    call: {tool: deploy, args: {commit: 4f2a91c}}
    expect: {verdict: allow}
  - name: the same UTC time in winter
    now: 2024-01-17T13:00:00Z
    call: {tool: deploy, args: {commit: 4f2a91c}}
    expect: {verdict: reject, gate: business_hours, message: Deploys run from}
  - name: closing time
    now: 2024-05-15T21:00:00Z
    call: {tool: deploy, args: {commit: 4f2a91c}}
    expect: {verdict: reject, gate: business_hours, message: Deploys run from}
  - name: a Saturday
    now: 2024-05-18T15:00:00Z
    call: {tool: deploy, args: {commit: 4f2a91c}}
    expect: {verdict: reject, gate: business_hours, message: weekend}
