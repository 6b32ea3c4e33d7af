version: 2
written_by: graphkeep 0.1.0
name: g
entry: a
nodes:
  a:
    type: human
    prompt_template: Allow a?
  act:
    type: std.template
    template: "yes"
    out: act
    flags: [terminal]
