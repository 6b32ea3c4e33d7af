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
        source: "() => [isTag(sale), money.bump(), account.post(\"line\"), next(), report(), render()({ a: 1 }), legacy.optional(), Object.keys({ ...shop, ...style }).length]"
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
          report: {$ref: report}
          startedAt:
            time: 1798911949014.6536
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
    packages: eJzFGWuP47bxe38FjzkEUq0q90iCwobTbnMboEDurshukA+WkdDS2FItkypJ7a5j6H57wZdEeW1Le9miXwxzODOcGc6LowUuxC3Z4OiAtwXN8BSva5rKglEcYcFqngKe4uCOlDWEaP4d0v9QQYUkNAW2RgR9+aWBLv7x09WHd0scYUp2isyyxhVJt2SjICJn1d9fx2/itzjCKalkzUHg6QFrUvXnJYc1ntp1E2HiAQlummb5pwUuYUPS/YDQDoYMdrBi2T5EB3RHOOI1RXNE4R79YLGCBGdEkgRHKMH3hcxRoNaKgIOsOUUJRhOkmKAJSvAMNQkOZ26zPeyYitfUgGaomaGmZw0jWGsPUbKq2uOp5DVEuOKsAi4LZZ/FAW9hj6f4B1KUNQccYW1xzzZup2kihyzI/gRiayoPUwJJ8wu4n9742KxSMFJeIniLm2ap74rCgxxyL+1ZFYd18YAmaDIRwAvNf4TnGDI8xVS5yx3hBVmVZsuy6cSzAOtFHCrGx8m2+J1RiBBJZXEHEVrEcVyV9aagYhnvSBUEC+XyETLApdFH/w/URhgamrIQEihwR7WmGnNNgzD04sYJ5qsv9yWc1L/l6enZwZoIW0G9bQdpjg1m9PMjzgCaCCsDeBt6ae1YcSaZ3FfgmbIiWgG29miu0pTVVCpuxpE6wj6fT28GOL1nFPYj+Lwd4ENG8Ph6gEcbeI85Rd7/jmBTspVywjMhnjIqJK9TyfilMI8wZRJPF/ieF1JdII4w0HoH3C5SRtfFpjbLpQ3GTq1vBtT6Fy/SJyjl392RV3z6duCo2xx2J4/SfIhHnZZECD86NQARdEioZzcTc+iAZF6IWC1Usic7mGmIrVNojlSmVYmclmQFZeCl7d9eHlri5sVvGqn5Q6XMWKVN4ONKl0UPdiAE2WidrjlnPLYH3kiSbm85SSFQ4oZGwdiiozmy/55QebSYnVDj5AzuGc8886mlWKjfJZqgisg8FlChCeLwn7rgECSYiQSH8fXHH+MS6EbmTyqOvQJAZO57olo2EbYneTsO8ijtaWk9RLO2N+bVwLHG2DGur0rzUZfAOLSdgtHrs7W1rY+X6w3gM5V6O1opHU9873U27VVSJv+iO8KyhEx3RQ1KiUxzFIDyVs8x9DpOWaZc8nNtcOlq++p9Paq665j5IgUqBZrM0WTycsNJlW8BqljkhEMWp6Qsxfn4Vxw8cXauPhVUFBmcqly9uzLcOyyzPlbmm1HKnJEdTdAr9Gdf1f+PNoZkMKVrNJXWjayzhH7BWU0zNEeBaZreq6SiYQFtFRMpKSEIQ/RVHzDr14c4jjszXfGNUB5arFHgGW9VEroNrd+20RsEB2QcpdFSHBKq6F58qHcr4HEh/kklbIAHGikMkcw5u9cvjdt9BTp5Bwn+JWclWEaMlnsVNAn1/XBudmcJLUEic4Vz9MphrepdpWxx2n81uo8qWtwzzjBLaBOesIsufM6KXRi/fqU3qrIWAZM5+CFuuJqb6UmGNKZdGs4zJCSRRYoOvt+yCmgQqCShRYY7UppVOFSHT3ZUpr50zdTrgd7JNUtt4H07FHif4ZFdt29M9XzRqGV3L6hWbhehnRlemfbKdPiXEA/45b8FnuKaZrAuKGT2DP0GuESIr0RBvrpl2z0zvZypQQNneeWqbSZt+h3Upnv4dLg3oDrOQsJOOYXtg+0LqMN6TyoPa4FLVmdq+/hh+1fcLC0PIiXwC0wMmnv1DKY8i3jcy7J7asKrhGwDXMQCpI6rCB2Q3oxQWVAQU7RYosaESMWEDBTUi0tHv7H0YazJ4qoWucWdnEDSRzyl/7Usei2KgdgSYJ4Wg/bQaAgeJNCsVxBqzoGm+z+a05GoK+BBN8MJAjPZECaz232b76fIbsYu/dteu5UHzTsUJyI6n1Q3Kq1bPD+19pn+r7LkowdcW8qfK4X2ncKwf5yrTNQSIW+OE9b5DqedDtkE6pOfU/kpc6Ed7Fjx++g3mkXXwxwXu0gAuAnje1LpBsR52Rb2Vg2gcU6EAfzNrFXc6fXUrFWwb2EfqRmRgocthqrY5/Q1gzfdkkA2ZFMzQNMinR/EWVN3PJ/D0HJ48Gxe8vPvtCWJWXbiaAZjctLJKXJNazFsHn16gn/+8PPN9btfv//47jrBnQSOx4V7UMPkYuglHQjJOKhrNl0aoxIeZKymx3bHCLKmgdvbgLxRW0EYeiZxp42xiuXkt+oWYi1025/dnknUCkt5vk1SKrGp1sBPamqts5LFEQ5HTYcVnlroeHmQGs/P7EqidpqjFmpy4xBFzu4fpc92t7kwRO156oXxphukjU4ILUFXTw52dIzm6IDiOHaD5DiOLY76OmBVyGBN6lKK4xnB+Rmwo/A0aEHjh7xG3ZyIIV9V5o30dMPkC9MIfVybKVAsQUhzaZ1baq6jdGm59Wc6FuYqhu7zhuR03aD5cMWKDLX9YUyyrNv3aoll/Byjd5tlxGjHqQUE/ncE18G8sO2qrhbme4LFMN1gj2a811z6MOA63NyTfVUXpdS5ZceyutT1gGUwNWh2Dme7XjeQ6ahbiKVW57qveaY97HB/AbI9asg9b3VfEQ5Y96bqnZERHGHdzhoJjBAum3WMKTGvnSMNiNjT9Necsa3yUtMZ4SsF/JGlpFRpVhkzwoRvvEdE65Uj7/coUFTOVI97C0Zz98+03xpnZucLdifsUIRFiTx6VSR/gs31Q2WovbbDIj3uGoYCsecfDuTqg57cDxcIhWZ6d1aymqM5SvCqJOk2wbOEVqSgMjBbocvzHar50/XMenmiY+7QnqNf9syiVbVfbTpdHcD5PdaznV53bdzEvWQ7UvU92H/y7pXB9W/TLP8LCYl7mQ==
    licences:
      legacy@1.2.3: Copyright the makers of legacy
      shop@1.2.3: |-
        Copyright the makers of shop

        /*! Shop, with a notice in its source */
      style@1.2.3: Copyright the makers of style
