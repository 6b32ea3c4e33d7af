version: 2
written_by: graphkeep 0.1.0
name: g
state:
  item:
    type: string
entry: split
nodes:
  split:
    type: std.pass
  review:
    type: subgraph
    subgraph:
      name: g
      state:
        item:
          type: string
      entry: ask
      nodes:
        ask:
          type: human
          prompt_template: Pay {item}?
          on_approve: act
        act:
          type: std.template
          template: "yes"
          out: act
edges:
  - from: split
    to: review
    router: ./code.ts:split
