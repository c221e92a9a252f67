// A row of the report has a `title`, a `target`, and picks its `figure` from what a measure found
// for one runner. `show` words a figure. `isMet` judges that of forks, given the peers' by label,
// and returns null if it cannot tell.

export function showTime({ ms, ratio }) {
  return `${ms.toFixed(0)} ms (${ratio.toFixed(2)}x)`;
}

export function ratioRow(title, figure, limit) {
  const target = `${limit.toFixed(1)}x or less`;
  return { title, figure, target, show: showTime, isMet: ({ ratio }) => ratio <= limit };
}

export function limitRow(title, figure, limit, unit, decimals = 0) {
  return {
    title,
    figure,
    target: `${limit}${unit} or less`,
    show: (amount) => `${amount.toFixed(decimals)}${unit}`,
    isMet: (amount) => amount <= limit,
  };
}

/** For a figure that says how many times greater something has become. */
export function growthRow(title, figure, limit) {
  return limitRow(title, figure, limit, ' times', 2);
}
