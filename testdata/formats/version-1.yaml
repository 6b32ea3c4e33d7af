name: frozen-v1
entry: spread
nodes:
  spread:
    type: fanout
    branches:
      - node: {name: left, type: think}
    default_next: answer
  answer:
    inject_tools: yes
    is_terminal: true
    blocks: []
edges:
  - {from: spread, to: answer, label: onward}
