id: every-kind
lm: {model: small}
state:
  text: {default: Some text, description: What to work on}
  verdict: {type: str, route: true}
nodes:
  start: {kind: echo}
  brief: {kind: template, template: "{text} {score:.1f}", out: question}
  reason: {kind: reason, model: large}
  summarize: {kind: summarize, instructions: In one line}
  classify: {kind: classify, labels: [yes, Needs Work]}
  extract: {kind: extract, fields: {year: int}}
  plan: {kind: plan, input: text}
  react: {kind: react, tools: [search@1], max_iters: 2}
  code: {kind: code, input: text, timeout_s: 5}
  rag: {kind: rag, query: text, k: 2, stores: [{provider: sqlite_doc, path: kb.db, table_name: notes}]}
  dspy: {kind: dspy, signature: "q -> sure: bool", module: cot, signature_map: {text: q}}
  tool: {kind: tool, tool: search, inputs: {query: text}, static: {limit: 1}}
  judge: {kind: judge, input: answer, rubric: Correct}
  ask: {kind: interrupt, prompt: Publish?, show: [answer], timeout: PT1M, on_timeout: "goto:stop"}
  inner: {kind: subgraph, spec: inner.yaml, inputs: {name: text}, outputs: {greeting: said}, max_steps: 9}
  stop: {kind: halt}
routes:
  judge: {fail: brief}
  ask: {yes: inner, no: done}
