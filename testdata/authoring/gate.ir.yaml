ir_version: "1.0.0"
id: graph:gate
lm: {model: small}
state_schema: {text: str, verdict: str, level: int, locked: bool, blob: bytes}
nodes:
  - {id: sort, kind: classify, config: {input: text, labels: [yes, Needs Work, 404]}}
  - id: count
    kind: dspy
    config: {signature: "q -> level: int, mood: Literal['up', 'down']", module: cot, signature_map: {text: q}}
  - {id: look, kind: tool, config: {tool: std.calculator@1, inputs: {expression: text}, out: sum}}
  - {id: find, kind: rag, config: {query: text, stores: [{provider: sqlite_doc, path: kb.db, table_name: notes}]}}
  - id: ask
    kind: interrupt
    config: {prompt: Publish?, show: [answer], timeout: PT1M, on_timeout: "goto:stop"}
  - {id: facts, kind: extract, config: {input: answer, fields: {year: int}}}
  - {id: say, kind: template, config: {template: "{text!r} {level:>3} {{done}}", out: said}}
  - {id: stop, kind: halt}
rules:
  - {id: up, when: {node: sort, verdict: yes, level: 2}, then: [{kind: goto, target: ask}]}
  - {id: again, node_id: ask, when: {verdict: revise}, then: [{kind: goto, target: sort}]}
  - {id: refused, when: {node: ask, verdict: no}, then: [{kind: halt, reason: refused}]}
  - {id: on, when: {node: facts}, then: [{kind: goto, target: say}]}
  - {id: lock, when: {locked: true}, then: [{kind: halt}]}
tools: []
governance: []
