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
  - name: a minute before closing
    now: 2024-05-15T20:59:00Z
    call: {tool: deploy, args: {commit: 4f2a91c}}
    expect: {verdict: allow}
  - name: closing time
    now: 2024-05-15T21:00:00Z
    call: {tool: deploy, args: {commit: 4f2a91c}}
    expect: {verdict: reject, gate: business_hours, message: Deploys run from}
  - name: a Monday
    now: 2024-05-13T15:00:00Z
    call: {tool: deploy, args: {commit: 4f2a91c}}
    expect: {verdict: allow}
  - name: a Tuesday
    now: 2024-05-14T15:00:00Z
    call: {tool: deploy, args: {commit: 4f2a91c}}
    expect: {verdict: allow}
  - name: a Thursday
    now: 2024-05-16T15:00:00Z
    call: {tool: deploy, args: {commit: 4f2a91c}}
    expect: {verdict: allow}
  - name: a Friday
    now: 2024-05-17T15:00:00Z
    call: {tool: deploy, args: {commit: 4f2a91c}}
    expect: {verdict: allow}
  - name: a Saturday
    now: 2024-05-18T15:00:00Z
    call: {tool: deploy, args: {commit: 4f2a91c}}
    expect: {verdict: reject, gate: business_hours, message: weekend}
