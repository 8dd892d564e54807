// Loads the engine. It is CommonJS, so that both builds of the package can import it.

const file = `./forestall.${process.platform}-${process.arch}.node`;
try {
  module.exports = require(file);
} catch (cause) {
  const advice = "Build the package on this platform, or use `forestall/client`.";
  throw new Error(`Forestall's engine, ${file}, cannot be loaded. ${advice}`, { cause });
}
module.exports.errandRunner = require.resolve("./errands.cjs");
