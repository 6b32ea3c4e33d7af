exports.limit = 3;
exports.read = () => [module.exports.limit, require("node:path").sep, require("./limits.json").name];
