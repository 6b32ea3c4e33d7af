"use strict";
exports.fromEval = eval("(state) => { state.done = true; }");
