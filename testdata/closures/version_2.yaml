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
    entries:
      account:
        kind: object
        prototype: {$ref: prototype}
      money:
        kind: object
        prototype: {$ref: prototype~2}
        properties:
          - key: bump
            value: {$ref: function~4}
          - key: bumps
            value: {$ref: function~5}
        private:
          - class: {$ref: Money}
            fields:
              "#cents": 5
              "#round": {$ref: function~6}
      render:
        kind: lazy
        factory: {$ref: function~7}
      sale:
        kind: object
        prototype: {$ref: prototype~3}
        properties:
          - key: name
            value: sale
          - key: {$ref: BRAND}
            value: true
      shop:
        kind: namespace
        captures:
          Account: {$ref: Account}
          Money: {$ref: Money}
          Price: {$ref: Price}
          isTag: {$ref: isTag}
          lastSerial: {$ref: lastSerial}
          memoize: {$ref: memoize}
          numbered: {$ref: numbered}
          tag: {$ref: tag}
          unused: {$ref: unused}
          within: {$ref: within}
      style:
        kind: namespace
        captures:
          Text: {$ref: Text}
          configure: {$ref: configure}
          defaults: {$ref: defaults}
          has: {$ref: has}
          listen: {$ref: listen}
          notes: {$ref: notes}
          report: {$ref: report}
          startedAt:
            time: 1798913438918.5017
          table:
            widths: {$ref: native}
          theme: {$ref: object}
          use: {$ref: use}
      BRAND:
        kind: symbol
        description: brand
      function~7:
        kind: function
        source: () => legacy("a + 1")
        captures:
          legacy: {$ref: legacy}
      defaults:
        kind: data
        value:
          indent: 2
          marks: ["*"]
          old: true
      native:
        kind: native
        type: Uint16Array
        args:
          - {$ref: bytes}
          - 0
          - 2
      object:
        kind: object
        prototype: {$ref: prototype~6}
        private:
          - class: {$ref: Theme}
            fields:
              "#colour": black
      function~8:
        kind: function
        source: (text) => text.toUpperCase()
      bytes:
        kind: bytes
        base64: AAAAAA==
    packages: eJzFGV2P47bxvb+CxxwCqVaV+0iCwoZzveY2RYHcXZHdIA+2kXClsa1aJlWS2l3H0P32ghxSor1rS3vZoi+GOZwZzgzni6MZLdQVW9FkTzcFz+mYLmue6UJwmlAlapkBHdPohpU1xGT6HbH/SMGVZjwDsSSMfPklQmd//+nth3cLmlDOtobMsaYVyzZsZSBqLaq/vUxfpa9pQjNW6VqCouM9taTmz3MJSzp26yahLAAy2jTN4k8zWsKKZbseoT2MIHZ0LfJdTPbkhkkia06mhMMt+cFhRXOaM83mNCFzelvoNYnM2hBI0LXkZE7JiBgmZETmdEKaOY0nfrM97JhK1hxBE9JMSHNgDRSstYcqRVXt6FjLGhJaSVGB1IWxz2xPN7CjY/oDK8paAk2otXhgG7/TNIlHVmz3AGJrqgBTA8vWZ3A/vQqxRWVgrDxH8Jo2zcLeFYc73ede1rMqCcvijozIaKRAFpb/AM9BMjqm3LjLDZMFuy5xy7HpxHMA50USKiGHyTb7XXBICMt0cQMJmaVpWpX1quBqkW5ZFUUz4/IJQeAC9bH/I7MRx0hTFkoDB+mpltxiLnkUx0HceMFC9fWuhAf1b3kGenawJqFO0GDbQ5pjg6F+YcQhoEmoMUCwYZfOjpUUWuhdBYEpK2YVEMuA5m2WiZprww0dqSM85PPpVQ+n94LDbgCf1z182AAeX/fwaAPvPqck+N8RrEpxbZzwRIhngist60wLeS7ME8qFpuMZvZWFNhdIEwq83oJ0i0zwZbGqcblwwdip9U2PWv+SRfYIpcK7O/KKT9/2HHW1hu2DR1k+LKDOSqZUGJ0WQBjZz3lgN4w5sid6XajULEyyZ1uYWIirU2RKTKY1iZyX7BrKKEjbvz3ft8TNs98sUvOHShlapU3gw0qXQ4+2oBRbWZ0upBQydQdeapZtriTLIDLixqhg6tDJlLh/j6g8VsxOqGFyRrdC5oH5zFLNzO+CjEjF9DpVUJERkfCfupAQzalQcxqnFx9/TEvgK71+VHE8KABMr0NPNMsmoe6kYMdD7qU9K22AiGt3Y0ENHGqMrZD2qiwfcwlCQtspoF6fra1rfYJcj4DPVOr1YKVsPMld0Nm0V8mF/ovtCMsSctsVNSRjOluTCIy3Bo5h12kmcuOSn2uDc1d7qN7Xg6q7jZkvMuBakdGUjEbPV5JV6w1Alao1k5CnGStLdTr+DYdAnK2vTwVXRQ4PVa6Du0LuHRauj5X5ZpAyJ2QnI/KC/DlU9f+jDZL0pnSLZtI6yjqZ8y+kqHlOpiTCpum9SSoWFvFWMZWxEqI4Jl8dAiaH9SFN085Mb+VKGQ8tliQKjHddMr6Jnd+20RtFe4KO0lgp9nNu6J59qLfXINNC/ZNrWIGMLFIcE72W4ta+NK52FdjkHc3pL2tRgmMkeLkzQTPnoR9OcXcy5yVoglc4JS881nW9rYwtHvZfix6iqhb3hDNM5ryJH7CLLXzeil0Yv3xhN6qyVpHQawhDHLnizRxIRiymWyLnCVGa6SIj+9BvRQU8ikySsCLDDStxFffV4Qc7KqwvXTP1sqd38s1SG3jf9gXeZ3hk1+2jqZ4uGq3s/gXVyu0jtDPDC2yvsMM/h7inz/+t6JjWPIdlwSF3Z9g3wDlC+lYV7KsrsdkJ7OWwBvWcFZSrtpl06bdXm+7h0+Feguk4Cw1b4xSuD3YvoA7rPasCrBktRZ2b7eOH7V9ps3A8mNYgzzBBNP/q6U15DvG4lxW3HMOrhHwFUqUKtI2rhOyJ3UxIWXBQYzJbkAZDpBJKRwYaxKWnXzn6OLVkaVWrtcMdPYBkj3hM/+tYHLQoCHElAJ8WvfawaATuNPD8oCDUUgLPdn80pxNVVyCjboYTRTjZUJjZ3b7L92PiNlOf/l2v3cpDph2KF5GcTqork9YdXphaD5n+r7LkvQdcW8qfKoUeOgWyv5+rMGqZ0pfHCet0h9NOh1wCDclPqfyYudAWtqL4ffAbzaHbYY6PXaIA/ITxPatsA+K9bAM7pwbwdM0UAt7g2sSdXY9xbYJ9A7vEzIgMPG4xTMU+pS8O3mxLAnmfTXGAZkU6PYhzpu54PoWhdf/gGV/y0++sJRkuO3EsgyE56cEpcs1r1W8ee/qc/vzh58uLd79+//HdxZx2EngeZ+7BDJOLvpd0pLSQYK4ZuzTBNdzp1EyP3Q4KsuSR31uBvjRbURwHJvGnDbGK4xS26g7iLHR1OLs9kagNlvF8l6RMYjOtQZjUzNpmJYejPI6ZDhs8s7DxcqctXpjZjUTtNMcszOTGI6q1uL2XPtvd5swQ9cBTz4w3/SBtcEJoCbp6snejYzIle5KmqR8kp2nqcMzXAadCDktWl1odzwhOz4A9RaBBCxo+5EV110z1+aoxb2KnG5gvsBH6uMQpUKpBaby0zi0t10G6tNwOZzoO5iuG7fP65PTdIH64EkVO2v4wZXne7Qe1xDF+itE7isqFhl6LWglXoP9hZ8NRnNpDPxhS8uZNUEeCVIx8Bwnacg7H0C3Mp0M12MNrBVH4wcO3Ws9cX23LGn74cBjYth7QDHfvc18wfCu+DmS/rotS2yS4FXldorVyGCOaGxi69txPjjrqFuKozbn+syP2sR3uL8A2Ry+HIKz85449tU20eRDljCbU9t0oAQrh027HmDN8lh1pwNSOZ7+uhdiYq8cWjr41wB9FxkpTD4wxE8rkKnjttOEz8H6PItokdzOFcGAy9f/wnWBxJm4Q4nbiDkU5lCSgN/78E6wu7iqkDvojh3S/venLGAf+4UHOQTpnHxSIFvXKvLvbcAs4nBAKK6b9ltFfMg0avmZEKWpJpmROr0uWbeZ0MucVK7iOcCv2la9DxT/dK8IuH3hDdGhP8YI4VtV9x+p09QAfYNROuw7eG+iP/m3fkZov5OEQYGdu1v42zeK/aJ3TVg==
    licences:
      legacy@1.2.3: Copyright the makers of legacy
      shop@1.2.3: |-
        Copyright the makers of shop

        /*! Shop, with a notice in its source */
      style@1.2.3: Copyright the makers of style
