version: 2
written_by: graphkeep 0.1.0
name: tickets
mode: static
timeout: 120
fail_fast: true
chain:
  default_llm_config:
    model: large
  step_groups:
    - name: exact
      steps: [step_1, step_7]
      llm_config:
        temperature: 0
  search_config:
    substring_config:
      case_sensitive: true
      min_word_length: 3
      max_matches_per_query: 1
    vector_config:
      top: 2
    embedding_model: none
  enable_progress: true
  session_id: s1
  max_injections: 5
  replan_policy:
    enabled: false
    checkers: []
metadata:
  team: support
  update:
    $$set:
      open: true
  id: {$bigint: "12345678901234567890"}
entry: [step_1, step_2]
nodes:
  step_1:
    type: chain.llm
    description: Read
    checkpoint: true
    checkpoint_name: start
    replan_enabled: false
    frozen: true
    aim: Name the problem
    stage_action: Read the ticket
    reasoning_questions: What broke?
    step_context_queries:
      - error
      - query: version
        search_strategy: substring
        search_config:
          case_sensitive: true
    example_reasoning: It fails at login
    llm_config:
      model: small
      temperature: 0.5
      max_tokens: 64
      timeout: 9
      token_budget_warning: 500
      execution_mode: self_critic
      self_critic_max_revisions: 2
      self_critic_instruction: Be strict
      self_critic_disapprove_feedback:
        "*": Shorter
      use_message_history: true
    retry_max: 2
    timeout: 20
  step_2:
    type: chain.tool
    description: Look up
    tool_name: lookup
    tool_description: Finds a city
    parameters:
      - name: limit
        type: int
        description: How many
        required: false
        default: 3
    input_mapping:
      city: $inputs.city
    output_key: found
    timeout: 5
    retry_on_error: false
    error_recovery:
      retry_max: 1
      retry_delay: 0.5
      on_timeout: lookup
      on_exception: lookup
    allowed_tool_tags: [read]
  step_3:
    type: chain.mcp
    description: Search
    listed_dependencies: [2, 1]
    server:
      server_name: docs
      transport: http
      command: unused
      args: [-v]
      url: https://docs.example.com/mcp
      headers:
        Authorization: {$secret: DOCS}
        X-Team: support
    tool_name: search
    arguments:
      limit: 2
    argument_mapping:
      query: $steps.1.result
    timeout: 10
  step_4:
    type: chain.memory
    description: Note
    operation: append
    memory_key: hits
    value_source: $steps.3.result
    default_value: none
    namespace: ticket
  step_5:
    type: chain.transform
    description: List
    loop_back_to: step_3
    loop_config:
      condition_key: $steps.5.result_data
      max_iterations: 2
      negate_condition: true
    transform_type: filter
    input_key: $memory.ticket.hits
    output_format: "{input}"
    expression: fix
    map_template: "{item}"
  step_6:
    type: chain.conditional
    description: Route
    branches:
      - condition: len(value) > 0
        next_step: step_7
    default_step: step_8
    condition_context_key: $steps.5.result_data
  step_7:
    type: chain.structured_output
    description: Shape
    input_source: $history
    input_mapping:
      hits: $memory.ticket.hits
    output_schema:
      type: object
      properties:
        fix:
          type: string
    schema_name: Fix
    instruction: Give the fix
    strict_json: false
    repair_retries: 3
    llm_config:
      max_tokens: 32
    retry_max: 1
    timeout: 8
  step_8:
    type: chain.human_input
    description: Ask
    listed_dependencies: []
    prompt: What now?
    timeout: 60
    output_memory_key: advice
  step_9:
    type: chain.agent_handoff
    description: Draft
    input_mapping:
      tone: "'kind'"
    output_memory_key: draft
    output_namespace: ticket
    propagate_failure: false
    inherit_tools: false
    timeout: 30
    sub_chain:
      mode: static
      max_concurrency: 3
      chain: {}
      entry: step_1
      nodes:
        step_1:
          type: chain.llm
          description: Write a reply
          aim: Write a reply
  step_20:
    type: chain.supervisor
    description: Assign
    routing_prompt: Who takes {task}? {agents}
    task_source: $memory.ticket.draft
    fallback_agent: bugs
    input_mapping:
      ticket.city: $inputs.city
    output_memory_key: done
    output_namespace: ticket
    propagate_failure: false
    inherit_tools: false
    timeout: 30
    llm_config:
      model: small
    agents:
      billing:
        mode: static
        max_concurrency: 3
        chain: {}
        entry: step_1
        nodes:
          step_1:
            type: chain.llm
            description: Refund
            aim: Refund
      bugs:
        mode: static
        max_concurrency: 3
        chain: {}
        entry: step_1
        nodes:
          step_1:
            type: chain.llm
            description: File a bug
            aim: File a bug
edges:
  - from: step_1
    to: step_3
  - from: step_2
    to: step_3
  - from: step_3
    to: step_4
  - from: step_4
    to: step_5
  - from: step_5
    to: step_6
  - from: step_6
    to: [step_7, step_8]
  - from: step_7
    to: step_9
  - from: step_8
    to: step_9
  - from: step_9
    to: step_20
joins:
  step_3:
    mode: all
  step_9:
    mode: all
