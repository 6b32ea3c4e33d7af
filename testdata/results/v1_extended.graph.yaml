id: refund
state:
  verdict: {type: str, route: true}
  note: str
nodes:
  screen: {kind: review, prompt: Is the claim valid?}
  inner: {kind: subgraph, spec: v1_extended.inner.yaml}
  pay: {kind: template, template: Paid, out: note}
routes:
  screen: {approved: inner}
