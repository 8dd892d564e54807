# Business hours.
version: 1
tools: tools.json
writes: [deploy]
constants:
  zone: America/New_York

gates:
  - name: business_hours
    tools: deploy
    rules:
      - require: now.getDayOfWeek(zone) in [1, 2, 3, 4, 5]
        message: It is the weekend in ${zone}. Tell the user that deploys resume on Monday.
      - require: now.getHours(zone) >= 9 && now.getHours(zone) < 17
        message: Deploys run from 9:00 to 17:00 in ${zone}. Tell the user to ask again then.
