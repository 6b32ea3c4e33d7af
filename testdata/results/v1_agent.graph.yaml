version: 2
name: orders
mode: static
entry: find
nodes:
  find:
    type: prompt
    instructions: Find the order.
    tools: [lookup, photo]
    default_next: summarise
  summarise:
    type: prompt
    instructions: Say what was found.
    default_next: refund
  refund:
    type: prompt
    instructions: Refund it.
    tools: [lookup, refund]
    context_scope: ledger
    default_next: report
  report:
    type: prompt
    instructions: Report.
    output_key: report
    output_schema: { type: object, properties: { refunded: { type: boolean } }, required: [refunded] }
