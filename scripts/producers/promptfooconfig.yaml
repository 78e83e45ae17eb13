prompts:
  - {label: short, raw: "Rider in {{city}} asks: {{question}}"}
  - {label: long, raw: "Ask at the kiosk. Rider in {{city}} asks: {{question}}"}
providers: [echo]
defaultTest:
  vars: {city: Leeds}
tests:
  - vars: {question: how much is a day pass}
    assert: [{type: contains, value: pass, metric: On topic}]
  - vars: {question: the dock will not release my bike}
    assert: [{type: contains, value: dock, metric: On topic}]
  - vars: {question: I lost my helmet}
    assert: [{type: contains, value: kiosk, metric: On topic}]
  - vars: {question: is there a night fee}
    assert: [{type: contains, value: fee, metric: On topic}]
