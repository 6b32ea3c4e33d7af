let calls = 0;
exports.count = function () { return [++calls, this === globalThis]; };
exports.peek = () => calls;
exports.computed = (name) => require(name);
exports.parent = () => module.filename;
