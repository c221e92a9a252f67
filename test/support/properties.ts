import fc from 'fast-check';

/** Seeded, so that a run can be repeated; FC_SEED tries other cases. The limit bounds shrinking. */
export function holds(...arbitrariesAndPredicate) {
  const seed = Number(process.env.FC_SEED ?? 1);
  fc.assert(fc.property(...arbitrariesAndPredicate), {
    seed,
    numRuns: 200,
    interruptAfterTimeLimit: 20_000,
  });
}
