// Plain JavaScript has no compiler to catch a misspelt option.

export function checkOptions(options: object, known: string[]): void {
  const unknown = Object.keys(options).find((name) => !known.includes(name));
  if (unknown !== undefined) {
    throw new TypeError(`there is no option \`${unknown}\`; there are: ${known.join(", ")}`);
  }
  if ("signal" in options && options.signal instanceof AbortController) {
    throw new TypeError("`signal` takes the controller's `signal`, and not the controller");
  }
}
