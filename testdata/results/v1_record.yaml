graphkeep: run_record
version: 1
written_by: graphkeep 0.1.0
runtime:
  graphkeep: "0.1.0"
  deno: "2.9.6"
  v8: "15.0.245.2-rusty"
  platform: linux
  arch: x64
graph:
  version: 2
  written_by: graphkeep 0.1.0
  name: quote
  mode: static
  entry: quote
  nodes:
    quote:
      type: prompt
      instructions: Quote a price.
      tools: [price]
    review:
      type: subgraph
      subgraph:
        name: approval
        entry: approve
        nodes:
          approve:
            type: human
            prompt_template: Send the quote?
  edges:
    - from: quote
      to: review
result:
  graph: quote
  status: paused
  inputs:
    question: What does a lamp cost?
  state:
    messages:
      - role: user
        content: What does a lamp cost?
        id: question-0
      - role: assistant
        content:
          - type: tool-call
            toolCallId: call_0
            toolName: price
            input:
              item: lamp
        node: quote
      - role: tool
        content:
          - type: tool-result
            toolCallId: call_0
            toolName: price
            output:
              type: text
              value: "{\"cents\":\"1250\",\"until\":\"2030-01-01T00:00:00.000Z\"}"
        node: quote
      - role: assistant
        content: It costs 12.50
        node: quote
    question: What does a lamp cost?
    observations:
      - tool: price
        args:
          item: lamp
        result: "{\"cents\":\"1250\",\"until\":\"2030-01-01T00:00:00.000Z\"}"
        success: true
    quote_output: It costs 12.50
  steps:
    - id: 0
      node: quote
      wave: 0
      status: done
      deltas:
        - messages:
            - role: user
              content: What does a lamp cost?
              id: question-0
            - role: assistant
              content:
                - type: tool-call
                  toolCallId: call_0
                  toolName: price
                  input:
                    item: lamp
              node: quote
            - role: tool
              content:
                - type: tool-result
                  toolCallId: call_0
                  toolName: price
                  output:
                    type: text
                    value: "{\"cents\":\"1250\",\"until\":\"2030-01-01T00:00:00.000Z\"}"
              node: quote
          +observations:
            - tool: price
              args:
                item: lamp
              result: "{\"cents\":\"1250\",\"until\":\"2030-01-01T00:00:00.000Z\"}"
              success: true
      next:
        - to: quote
      started_at: 1798879431453
      duration_ms: 57.428
      usage:
        input: 9
        output: 5
      model_calls:
        - request:
            messages:
              - role: system
                content: Quote a price.
              - role: user
                content: What does a lamp cost?
            tools:
              - name: price
                input_schema:
                  type: object
                  properties: {}
                  additionalProperties: true
          reply:
            model: mock-model
            text: ""
            tool_calls:
              - id: call_0
                name: price
                args:
                  item: lamp
            usage:
              input: 9
              output: 5
            finish_reason: tool-calls
          duration_ms: 51.859
      tool_calls:
        - id: call_0
          name: price
          args:
            item: lamp
          result:
            cents: {$bigint: "1250"}
            until: {$date: "2030-01-01T00:00:00.000Z"}
          duration_ms: 0.149
      output: ""
      again: true
    - id: 1
      node: quote
      wave: 1
      status: done
      deltas:
        - messages:
            - role: assistant
              content: It costs 12.50
              node: quote
          quote_output: It costs 12.50
      next:
        - to: review
          edge: 0
      started_at: 1798879431514
      duration_ms: 15.592
      usage:
        input: 22
        output: 4
      model_calls:
        - request:
            messages:
              - [0, 2]
              - role: assistant
                content:
                  - type: tool-call
                    toolCallId: call_0
                    toolName: price
                    input:
                      item: lamp
              - role: tool
                content:
                  - type: tool-result
                    toolCallId: call_0
                    toolName: price
                    output:
                      type: text
                      value: "{\"cents\":\"1250\",\"until\":\"2030-01-01T00:00:00.000Z\"}"
            tools:
              - [2, 1]
          reply:
            model: mock-model
            text: It costs 12.50
            tool_calls: []
            usage:
              input: 22
              output: 4
            finish_reason: stop
          duration_ms: 12.891
      output: It costs 12.50
  unfinished:
    - id: 2
      node: review
      wave: 2
      status: paused
      started_at: 1798879431530
      duration_ms: 7.432
      usage:
        input: 0
        output: 0
      runs:
        - graph: approval
          status: paused
          inputs:
            messages:
              - role: user
                content: What does a lamp cost?
                id: question-0
              - role: assistant
                content:
                  - type: tool-call
                    toolCallId: call_0
                    toolName: price
                    input:
                      item: lamp
                node: quote
              - role: tool
                content:
                  - type: tool-result
                    toolCallId: call_0
                    toolName: price
                    output:
                      type: text
                      value: "{\"cents\":\"1250\",\"until\":\"2030-01-01T00:00:00.000Z\"}"
                node: quote
              - role: assistant
                content: It costs 12.50
                node: quote
          state:
            messages:
              - [5, 4]
          unfinished:
            - id: 0
              node: approve
              wave: 0
              status: paused
              started_at: 1798879431532
              duration_ms: 1.365
              usage:
                input: 0
                output: 0
              questions:
                - prompt: Send the quote?
                  timeout: 300
          usage:
            input: 0
            output: 0
  usage:
    input: 31
    output: 9
  questions:
    - id: review/approve
      node: approve
      path: [review, approve]
      prompt: Send the quote?
      timeout: 300
  started_at: 1798879431448
  duration_ms: 89.036
  outline:
    name: quote
    mode: static
    entry: quote
    nodes:
      quote:
        type: prompt
        instructions: Quote a price.
        tools: [price]
      review:
        type: subgraph
        subgraph:
          name: approval
          entry: approve
          nodes:
            approve:
              type: human
              prompt_template: Send the quote?
    edges:
      - from: quote
        to: review
