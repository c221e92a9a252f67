const ROUNDS = 31;

/** Milliseconds since 1970, comparable with a job's stamps. */
export function now() {
  return performance.timeOrigin + performance.now();
}

export async function elapsedMs(work) {
  const start = now();
  await work();
  return now() - start;
}

function median(numbers) {
  return numbers.toSorted((a, b) => a - b)[Math.floor(numbers.length / 2)];
}

/**
 * Runs the samplers in turn with `node -e 0`, so that all meet the same load, after one round to
 * warm up. A sampler returns milliseconds by name. Gives each name's median, and its ratio to Node's.
 */
export async function interleave(runner, samplers, rounds = ROUNDS) {
  const node = timed('node', () => runner.exec('node', ['-e', '0']));
  const samples = [];
  for (let round = 0; round <= rounds; round++) {
    const sample = {};
    for (const sampler of [node, ...samplers]) Object.assign(sample, await sampler(round));
    if (round > 0) samples.push(sample);
  }
  const medianOf = (name) => median(samples.map((sample) => sample[name]));
  const figure = (name) => ({ ms: medianOf(name), ratio: medianOf(name) / medianOf('node') });
  return Object.fromEntries(Object.keys(samples[0]).map((name) => [name, figure(name)]));
}

export function timed(name, work) {
  return async () => ({ [name]: await elapsedMs(work) });
}
