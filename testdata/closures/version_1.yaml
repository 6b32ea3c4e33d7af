version: 2
written_by: graphkeep 0.1.0
name: sample
nodes:
  spend:
    type: transform
    transform:
      $code:
        id: nodes.spend.transform
        kind: function
        source: |-
          (state)=>{
                calls++;
                return budget.spend(Number(prices.get(state.tool)));
              }
        name: transform
        captures:
          budget: {$ref: budget}
          prices: {$ref: prices}
        variables:
          calls: {$ref: calls}
  count:
    type: transform
    transform:
      $code:
        id: nodes.count.transform
        kind: function
        source: ()=>calls
        name: transform
        variables:
          calls: {$ref: calls}
  route:
    type: transform
    transform:
      $code:
        id: nodes.route.transform
        kind: function
        source: (state)=>table[state.intent] ?? "none"
        captures:
          table:
            bill: billing
code:
  serializer: bundled-source
  shared:
    version: 1
    entries:
      budget:
        kind: object
        prototype: {$ref: prototype}
        private:
          - class: {$ref: Budget}
            fields:
              "#left": 10
      prices:
        kind: Map
        items:
          - - search
            - {$js: "3n"}
      calls:
        kind: variable
        value: 0
      prototype:
        kind: part
        of: {$ref: Budget}
        key: prototype
      Budget:
        kind: class
        source: |-
          class Budget {
            #left;
            constructor(...$graphkeepArgs) { if ($graphkeep.blank) return; return ((left) =>{
              this.#left = left;
            })(...$graphkeepArgs); }
            spend(cost) {
              return this.#left -= cost;
            }
          ; static { $graphkeep.open((code) => eval(code)); }
          }
        properties:
          - key: length
            value: 1
            not: [writable, enumerable]
