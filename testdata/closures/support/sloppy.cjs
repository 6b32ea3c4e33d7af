let calls = 0;
exports.count = function () { return [++calls, this === globalThis]; };
exports.total = 0;
exports.add = () => ++exports.total;
exports.peek = () => calls;
exports.computed = (name) => require(name);
exports.parent = () => module.filename;
