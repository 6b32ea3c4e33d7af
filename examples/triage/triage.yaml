# The graph of graph.ts. Saving over this file changes only the lines that must change.
version: 2
name: triage
state:
  ticket: string
  triage: { schema: "./code.ts:Triage" }
  outcome: string
  reply: string
entry: mask

nodes:
  mask: { type: mask_cards, field: ticket }

  classify:
    instructions: |
      Classify the support ticket.
      For a refund, look up the order's total.
    tools: [lookupOrder]
    output_schema: ./code.ts:Triage
    input_keys: [ticket]
    output_key: triage

  investigate:
    type: subgraph
    subgraph:
      name: investigation
      state: { ticket: string, outcome: string }
      entry: search
      nodes:
        search:
          instructions: Find the cause in the help pages.
          tools: [searchHelp]
          input_keys: [ticket]
          output_key: outcome

  # The run pauses here, and may be resumed days later in another process.
  approve:
    type: human
    prompt_template: "Refund ${triage.amount}? The customer wrote: {ticket}"
    on_approve: refund
    on_deny: decline
    on_timeout: decline

  refund: { type: function, run: "./code.ts:refund" }
  decline: { type: function, run: "./code.ts:decline" }

  reply:
    instructions: Write a short reply to the customer.
    input_keys: [ticket, outcome]
    output_key: reply

edges:
  - { from: mask, to: classify }
  - from: classify
    to: [investigate, approve, refund, reply]
    router: ./code.ts:route # A refund of more than $100 needs approval
  - { from: investigate, to: reply }
  - { from: refund, to: reply }
  - { from: decline, to: reply }
