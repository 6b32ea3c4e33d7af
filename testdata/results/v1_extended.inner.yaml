id: checks
state:
  verdict: {type: str, route: true}
nodes:
  legal: {kind: review, prompt: Is it legal?}
  finance: {kind: review, prompt: Can we afford it?}
  file: {kind: template, template: Filed, out: filed}
routes:
  legal: {approved: finance}
  finance: {approved: file}
