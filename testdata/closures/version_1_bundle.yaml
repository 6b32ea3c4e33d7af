version: 2
written_by: graphkeep 0.1.0
name: bundle
nodes:
  shop:
    type: transform
    transform:
      $code:
        id: nodes.shop.transform
        kind: function
        source: "({ name }) => [isTag(tag(name)), new Money({ cents: 1 }).bump(), within(name, (store) => store)]"
        name: transform
        captures:
          Money: {$ref: Money}
          isTag: {$ref: isTag}
          tag: {$ref: tag}
          within: {$ref: within}
code:
  serializer: bundled-source
  shared:
    version: 1
    entries:
      Money:
        kind: package
        bundle: 0
        module: shop@1.2.3/index.mjs
        path: [Money]
      isTag:
        kind: package
        bundle: 0
        module: shop@1.2.3/index.mjs
        path: [isTag]
      tag:
        kind: package
        bundle: 0
        module: shop@1.2.3/index.mjs
        path: [tag]
      within:
        kind: package
        bundle: 0
        module: shop@1.2.3/index.mjs
        path: [within]
    bundles:
      - |
        var n=Object.defineProperty;var d=Object.getOwnPropertyDescriptor;var w=Object.getOwnPropertyNames;var f=Object.prototype.hasOwnProperty;var r=(s,t)=>n(s,"name",{value:t,configurable:!0});var b=(s,t)=>{for(var e in t)n(s,e,{get:t[e],enumerable:!0})},S=(s,t,e,m)=>{if(t&&typeof t=="object"||typeof t=="function")for(let o of w(t))!f.call(s,o)&&o!==e&&n(s,o,{get:()=>t[o],enumerable:!(m=d(t,o))||m.enumerable});return s};var j=s=>S(n({},"__esModule",{value:!0}),s);var D={};b(D,{"shop@1.2.3/index.mjs Money":()=>T,"shop@1.2.3/index.mjs isTag":()=>y,"shop@1.2.3/index.mjs tag":()=>M,"shop@1.2.3/index.mjs within":()=>v});module.exports=j(D);var h=require("node:async_hooks");var u=Symbol("brand");var p=new h.AsyncLocalStorage;var i=class{static{r(this,"a")}constructor(t){this.name=t,this[u]=!0}label(){return`${this.name}!`}},l=r(s=>new i(s),"tag"),x=r(s=>s instanceof i&&s[u],"isTag"),c=class{static{r(this,"Money")}#t;#e=r(t=>Math.round(t*this.#s())/this.#s(),"#round");constructor({cents:t}){if(!Number.isInteger(t))throw new TypeError("Whole cents only");this.#t=t;let e=0;this.bump=()=>this.#t+=++e,this.bumps=()=>e+0*this.#t}#s(){return 10}plus(t){return this.#e(this.#t+t.#t)}};var g=r((s,t)=>p.run(s,()=>t(p.getStore())),"within");var y=x;var M=l;var T=c;var v=g;
        /*! Shop, with a notice in its source */
