state: {name: str}
nodes:
  greet: {kind: template, template: "Hello, {name}", out: said}
