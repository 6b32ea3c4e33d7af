version: 2
written_by: graphkeep 0.2.0
name: frozen
mode: static
max_steps: 40
metadata:
  data:
    - {$date: "1970-01-01T00:00:00.000Z"}
    - $map:
        - - 1
          - $set:
              - {$bigint: "2"}
    - {$number: NaN}
    - {$number: "-0"}
    - {$undefined: true}
    - {$bytes: AQ==}
    - $binary:
        type: Float32Array
        base64: AACAPw==
    - {$$date: text}
state:
  question:
    type: string
  notes:
    type: list
    items: string
    update: append
  best:
    default: 1
    update:
      ref: ./code.ts:fold
entry: [plan, tool]
nodes:
  plan:
    type: plan
    max_subgoals: 2
    transitions:
      replan: plan
  draft:
    type: prompt
    instructions: |
      Draft an answer.
      Cite sources.
    blocks:
      - {$secret: HOUSE_STYLE}
      - ref: ./code.ts:pick
    tools: [search]
    output_schema:
      type: object
      properties:
        z: {}
        a: {}
    model_override: {$runtime: draft.model_override}
    compaction:
      reuse_results: [search]
  tool:
    type: tool
    tool_selector: ./code.ts:pick
  router:
    type: router
    routes:
      more: draft
      enough: verify
  guard:
    type: guard
    guards:
      - Is polite
      - ref: ./code.ts:check
      - component: max_length
        most: 9
    on_fail: draft
  parallel:
    type: parallel
    nodes:
      - name: observe
        type: observe
      - name: justify
        type: justify
  fan:
    type: fan_out
    branches:
      - node:
          name: critique
          type: critique
        overrides:
          question: Why?
  loop:
    type: loop
    body_node:
      name: retry
      type: retry
      wrapped_node:
        name: reflect
        type: reflect
    condition: ./code.ts:check
  human:
    type: human
    timeout: 60
  transform:
    type: transform
    transform: ./code.ts:pick
  subgraph:
    type: subgraph
    inherit_state: false
    subgraph:
      name: inner
      entry: think
      nodes:
        think:
          type: think
  pool:
    type: autonomous
    terminal_nodes: [answer]
    node_pool:
      - name: code
        type: code_action
      - name: answer
        type: synthesize
  verify:
    type: validate
    output_schema: ./code.ts:Verdict
    on_fail: draft
    flags: [critical]
  function:
    type: function
    run: ./code.ts:fold
  signed:
    type: function
    run:
      $code:
        id: nodes.signed.run
        kind: function
        source: |-
          ()=>({
              limit
            })
        captures:
          limit: 12345
edges:
  - from: plan
    to: [draft, router]
    group: fork
    filter: ./code.ts:fold
  - from: tool
    to: [draft, __end__]
    router: ./code.ts:pick
  - from: draft
    to: guard
    condition: {kind: tool_called}
  - from: draft
    to: human
    condition: {ref: "./code.ts:check"}
  - from: transform
    to: verify
    label: exit_loop
    priority: 10
    condition: {kind: output, key: done, value: 1}
  - from: transform
    to: transform
    label: loop
loops:
  transform:
    max_iterations: 3
    exit_to: verify
joins:
  draft:
    mode: all
    merge: ./code.ts:fold
code:
  serializer: bundled-source
  signatures:
    ed25519:524d3b672bb6f0d4a17f9e6e6ba6bf43bb89c72a9fbe9123794d589c08b823a8: d1656ef6c0635fe829d3f0046b83be8c32f3df62d06b404f3e3b035f49ce6233e1c79f36c85f74aae02970ddadf4fd62d928f826c9fbd115c313a5863e3c800b
  shared:
    version: 2
