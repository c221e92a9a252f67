import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { planLayers } from '../../../supervisor/plan/layer-plan.ts';

const COSTS = {
  taskWrite: 4,
  layerWrite: 4,
  read: 0.1,
  perLayer: 4000,
  perTask: 750,
  isWarm: () => false,
};

/** From `{ 'a b': 'x y' }`: the tasks a and b need the files x and y. */
function plan(needs, sizes, costs = {}) {
  const given = Object.entries(needs).map(([tasks, paths]) => ({
    tasks: tasks.split(' '),
    files: paths.split(' ').map((path) => ({ path, tokens: sizes[path] })),
  }));
  const layers = planLayers(given, { ...COSTS, ...costs });
  return Object.fromEntries(
    layers.map(({ tasks, files }) => [tasks.join(' '), files.map(({ path }) => path).join(' ')]),
  );
}

const CASES = [
  ['one task gets no layer', { a: 'x' }, { x: 50_000 }, {}],
  ['a small file is not worth one', { 'a b': 'x' }, { x: 500 }, {}],
  [
    'each module gets its own',
    { 'a b': 'x', 'c d': 'y' },
    { x: 9000, y: 9000 },
    { 'a b': 'x', 'c d': 'y' },
  ],
  [
    "a task's own file stays out",
    { a: 'x p', b: 'x q' },
    { x: 9000, p: 9000, q: 9000 },
    { 'a b': 'x' },
  ],
  [
    'a common file goes into the layer of each large module',
    { 'a b c d': 'all x', 'e f g h': 'all y' },
    { all: 30_000, x: 20_000, y: 20_000 },
    { 'a b c d': 'all x', 'e f g h': 'all y' },
  ],
  [
    'small modules share the layer of the common file',
    { 'a b': 'all x', 'c d': 'all y' },
    { all: 30_000, x: 2000, y: 2000 },
    { 'a b c d': 'all' },
  ],
  [
    'a task that needs two modules takes the larger',
    { 'a b': 'x', 'c d': 'y', e: 'x y' },
    { x: 9000, y: 20_000 },
    { 'a b': 'x', 'c d e': 'y' },
  ],
];
for (const [name, needs, sizes, expected] of CASES) {
  test(name, () => assert.deepEqual(plan(needs, sizes), expected));
}

test('one task uses a layer that is in the cache already', () => {
  assert.deepEqual(plan({ a: 'x' }, { x: 9000 }, { isWarm: () => true }), { a: 'x' });
});

test('two tasks get no layer where their own writes are much cheaper than its', () => {
  assert.deepEqual(plan({ 'a b': 'x' }, { x: 5000 }, { taskWrite: 2.5 }), {});
});

test('every layer pays, and gives a task only files that it needs, in at most one layer', () => {
  const files = Array.from({ length: 8 }, (_, size) => ({ path: `f${size}`, tokens: 4 ** size }));
  const need = fc.tuple(fc.subarray(files, { minLength: 1 }), fc.integer({ min: 1, max: 3 }));
  fc.assert(
    fc.property(fc.array(need, { maxLength: 12 }), (drawn) => {
      const needs = drawn.map(([needed, count], index) => ({
        files: needed,
        tasks: Array.from({ length: count }, (_, number) => `${index}-${number}`),
      }));
      const layers = planLayers(needs, COSTS);
      const placed = layers.flatMap(({ tasks }) => tasks);
      assert.equal(new Set(placed).size, placed.length);
      for (const layer of layers) {
        assert.ok(layer.saving > 0);
        for (const task of layer.tasks) {
          const needed = needs.find(({ tasks }) => tasks.includes(task)).files;
          assert.ok(layer.files.every((file) => needed.includes(file)));
        }
      }
    }),
  );
});
