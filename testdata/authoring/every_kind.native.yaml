version: 2
written_by: graphkeep 0.1.0
name: every-kind
mode: static
model: small
state:
  text:
    type: string
    default: Some text
    description: What to work on
  verdict:
    type: string
  question:
    type: string
  answer:
    type: string
  rationale:
    type: string
  summary:
    type: string
  confidence:
    type: number
  year: {}
  tasks:
    type: list
  tool_trace:
    type: list
  code:
    type: string
  run_result:
    type: map
  citations:
    type: list
  passages:
    type: string
  sure:
    type: boolean
  reasoning:
    type: string
  tool_result: {}
  score:
    type: number
  response:
    type: string
  greeting:
    type: string
entry: start
nodes:
  start:
    type: std.pass
  brief:
    type: std.template
    template: "{text} {score:.1f}"
    out: question
  reason:
    type: std.reason
    model_override: large
  summarize:
    type: std.summarize
    instructions: In one line
  classify:
    type: std.classify
    labels: ["yes", Needs Work]
  extract:
    type: std.extract
    fields:
      year: int
  plan:
    type: std.plan
    input: text
  react:
    type: std.react
    tools: [search]
    max_iters: 2
  code:
    type: std.code
    input: text
    timeout_s: 5
  rag:
    type: std.rag
    query: text
    stores:
      - provider: sqlite_doc
        path: kb.db
        table_name: notes
    k: 2
  dspy:
    type: std.signature
    signature: "q -> sure: bool"
    module: cot
    signature_map:
      text: q
  tool:
    type: std.tool
    tool: search
    inputs:
      query: text
    static:
      limit: 1
  judge:
    type: std.judge
    input: answer
    rubric: Correct
  ask:
    type: std.interrupt
    prompt: Publish?
    show: [answer]
    verdicts: ["yes", "no"]
    timeout: 60
    on_timeout: continue
  inner:
    type: std.subgraph
    inputs:
      name: text
    outputs:
      greeting: said
    max_steps: 9
    subgraph:
      name: inner
      mode: static
      model: small
      state:
        name:
          type: string
        said:
          type: string
      entry: greet
      nodes:
        greet:
          type: std.template
          template: Hello, {name}
          out: said
      edges:
        - from: greet
          to: __end__
  stop:
    type: std.pass
edges:
  - from: start
    to: brief
  - from: brief
    to: reason
  - from: reason
    to: summarize
  - from: summarize
    to: classify
  - from: classify
    to: extract
  - from: extract
    to: plan
  - from: plan
    to: react
  - from: react
    to: code
  - from: code
    to: rag
  - from: rag
    to: dspy
  - from: dspy
    to: tool
  - from: tool
    to: judge
  - from: judge
    to: brief
    label: r-judge-fail
    condition:
      kind: state
      fields:
        verdict: fail
  - from: judge
    to: ask
  - from: ask
    to: stop
    label: timeout
    condition: {kind: output, key: timed_out}
  - from: ask
    to: inner
    label: r-ask-yes
    condition:
      kind: state
      fields:
        verdict: "yes"
  - from: ask
    to: __end__
    label: r-ask-no
    condition:
      kind: state
      fields:
        verdict: "no"
  - from: ask
    to: __end__
    label: denied
    condition: {kind: output, key: denied}
  - from: ask
    to: inner
  - from: inner
    to: __end__
    label: denied
    condition: {kind: output, key: denied}
  - from: inner
    to: stop
  - from: stop
    to: __end__
