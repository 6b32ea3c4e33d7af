# The graph in support-desk.svg, which `deno task generate` draws.
version: 2
name: support-desk
mode: static
entry: triage
nodes:
  triage:
    type: router
    routes: { billing: refund, technical: investigate }
  refund:
    tools: [invoices]
    default_next: approve
  approve:
    type: human
    on_approve: reply
    on_deny: refund
    on_timeout: null
  investigate:
    type: parallel
    nodes:
      - { name: logs, type: code_action }
      - { name: manuals, tools: [search] }
    default_next: verify
  verify:
    type: validate
    on_pass: reply
    on_fail: investigate
    max_iterations: 3
  reply:
    type: synthesize
