version: 2
entry: quote
nodes:
  quote:
    type: std.template
    template: "Said: {doc}"
    out: quoted
    default_next: ask
  ask:
    type: human
    prompt_template: Publish?
