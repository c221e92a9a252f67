// A row of the report has a `title`, and picks its `figure` from what a measure found for one
// runner. `show` words a figure.

export function timeRow(title, figure) {
  return { title, figure, show: ({ ms, ratio }) => `${ms.toFixed(0)} ms (${ratio.toFixed(2)}x)` };
}

export function amountRow(title, figure, unit, decimals = 0) {
  return { title, figure, show: (amount) => `${amount.toFixed(decimals)}${unit}` };
}

/** For a figure that says how many times greater something has become. */
export function growthRow(title, figure) {
  return amountRow(title, figure, ' times', 2);
}
