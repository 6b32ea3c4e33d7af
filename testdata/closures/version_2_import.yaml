version: 2
written_by: graphkeep 0.1.0
name: packages
nodes:
  shop:
    type: transform
    transform:
      $code:
        id: nodes.shop.transform
        kind: function
        source: "() => [isTag(sale), money.bump(), account.post(\"line\"), next(), report(), render()({ a: 1 }), legacy.optional(), \"Price\" in { ...shop, ...style }]"
        name: transform
        captures:
          account: {$ref: account}
          isTag: {$ref: isTag}
          legacy: {$ref: legacy}
          money: {$ref: money}
          next: {$ref: next}
          render: {$ref: render}
          report: {$ref: report}
          sale: {$ref: sale}
          shop: {$ref: shop}
          style: {$ref: style}
code:
  serializer: bundled-source
  shared:
    version: 2
    imports:
      legacy@1.2.3:
        local: true
      shop@1.2.3:
        exact: true
        local: true
      style@1.2.3:
        exact: true
        local: true
    entries:
      account:
        kind: object
        prototype: {$ref: prototype}
      isTag:
        kind: import
        module: shop@1.2.3
        path: [isTag]
      legacy:
        kind: import
        module: legacy@1.2.3
        path: [default]
      money:
        kind: object
        prototype: {$ref: prototype~2}
        properties:
          - key: bump
            value: {$ref: function}
          - key: bumps
            value: {$ref: function~2}
        private:
          - class: {$ref: Money}
            fields:
              "#cents": 5
              "#round": {$ref: function~3}
      next:
        kind: function
        source: () => prefix + ++serial
        package: shop@1.2.3
        captures:
          prefix: "n"
        variables:
          serial: {$ref: serial}
      render:
        kind: lazy
        factory: {$ref: function~4}
      report:
        kind: import
        module: style@1.2.3
        path: [report]
      sale:
        kind: object
        prototype: {$ref: prototype~3}
        properties:
          - key: name
            value: sale
          - key: {$ref: import}
            value: true
      shop:
        kind: import
        module: shop@1.2.3
        path: []
      style:
        kind: import
        module: style@1.2.3
        path: []
      prototype:
        kind: import
        module: shop@1.2.3
        path: [Account, prototype]
      setup:
        kind: setup
        package: style@1.2.3
        steps:
          - of: {$ref: zone}
            was: "\"UTC\""
            now:
              value: Asia/Tokyo
          - of: {$ref: import~2}
            at:
              entry: loud
            same: function 1t0i273
            now:
              value: {$ref: function~5}
      setup~2:
        kind: setup
        package: shop@1.2.3
        steps:
          - of: {$ref: import~3}
            at:
              entry: {$ref: account}
            now:
              value: {$ref: ledgers}
            optional: true
      prototype~2:
        kind: import
        module: shop@1.2.3
        path: [Money, prototype]
      function:
        kind: function
        source: () => this.#cents += ++$graphkeep.shared.calls
        package: shop@1.2.3
        this: {$ref: money}
        inside: {$ref: Money}
        variables:
          calls: {$ref: calls}
      function~2:
        kind: function
        source: () => $graphkeep.shared.calls + 0 * this.#cents
        package: shop@1.2.3
        this: {$ref: money}
        inside: {$ref: Money}
        variables:
          calls: {$ref: calls}
      Money:
        kind: import
        module: shop@1.2.3
        path: [Money]
      function~3:
        kind: function
        source: (n) => Math.round(n * this.#scale()) / this.#scale()
        name: "#round"
        package: shop@1.2.3
        this: {$ref: money}
        inside: {$ref: Money}
      serial:
        kind: imported variable
        of: {$ref: lastSerial}
        name: serial
      function~4:
        kind: function
        source: () => legacy("a + 1")
        captures:
          legacy: {$ref: legacy}
      prototype~3:
        kind: import
        module: shop@1.2.3
        path:
          - isTag
          - variable: a
          - prototype
      import:
        kind: import
        module: shop@1.2.3
        path:
          - isTag
          - variable: BRAND
      zone:
        kind: imported variable
        of: {$ref: import~4}
        name: zone
      import~2:
        kind: import
        module: style@1.2.3
        path:
          - report
          - variable: plugins
      function~5:
        kind: function
        source: (text) => text.toUpperCase()
      import~3:
        kind: import
        module: shop@1.2.3
        path:
          - Account
          - variable: ledgers
      ledgers:
        kind: data
        value:
          owner: Ada
          lines: []
      calls:
        kind: variable
        value: 0
      lastSerial:
        kind: import
        module: shop@1.2.3
        path: [lastSerial]
      import~4:
        kind: import
        module: style@1.2.3
        path:
          - Text
          - getter: zone
