# The graph of v1_denials.json: two people have said no, a guard has failed, and a third question is open.
version: 2
name: denials
mode: static
entry: [legal, inner, screen, finance]
nodes:
  legal: {type: human, prompt_template: Legal?, on_approve: sign}
  inner:
    type: std.subgraph
    subgraph: {mode: static, entry: audit, nodes: {audit: {type: human, prompt_template: Audit?}}}
  screen: {type: guard, guards: [{ref: "./code.ts:never"}], on_fail: __end__}
  finance: {type: human, prompt_template: Finance?, on_approve: fund}
  sign: {type: std.pass}
  fund: {type: std.pass}
  pay: {type: std.pass}
edges:
  - {from: sign, to: pay}
  - {from: fund, to: pay}
joins:
  pay: {mode: all}
