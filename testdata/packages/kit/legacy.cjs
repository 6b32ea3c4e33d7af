// deno-lint-ignore-file no-var -- it is written as old packages are
(function (factory) { module.exports = factory(); })(function () {
  var path = require("path"), words = { yes: "yes" };
  function Failure(message) { Error.captureStackTrace(this); this.message = message; }
  Failure.prototype = Object.create(Error.prototype, { constructor: { value: Failure } });
  function legacy(body) { var run = new Function("data", "with (data) { return " + body + "; }"); return function (data) { return run(data); }; }
  legacy.Failure = Failure;
  legacy.say = function (word) { return words[word] + path.sep + require("os").EOL.length; };
  legacy.teach = function (more) { words = more; return legacy; };
  legacy.optional = function () { try { return require("not-installed"); } catch (error) { return error.code; } };
  return legacy;
});
