import { execFile } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { ROOT } from '../support/project.ts';

/** Mistakes must fail to compile, and a launch's flags must decide the type of its reply. */
const TYPE_CHECKS = `import { createForks } from 'agent-forks';
const forks = createForks();
// @ts-expect-error
await forks.fork({ prompt: 'no base' });
// @ts-expect-error
await forks.fork({ base: 'api', max_minutes: '5' });
// @ts-expect-error
(await forks.fork({ base: 'api' })).results;
// @ts-expect-error
(await forks.fork({ base: 'api', wait: true })).results[0]?.status === 'finished';
(await forks.fork({ base: 'api' })).jobs[0]?.job satisfies string | undefined;
(await forks.fork({ base: 'api', dry_run: true })).tasks[0]?.prompt satisfies string | undefined;
(await forks.train({ base: 'api', wait: true })).results[0]?.answer satisfies string | undefined;
`;

/** Compiles the manual's example in a folder that has the package, and returns the program's path. */
export async function compileExample(folder) {
  const [, example] = readFileSync(join(ROOT, 'docs/orchestrating.md'), 'utf8').match(
    /```ts\n(.*?)```/s,
  );
  const compilerOptions = {
    strict: true,
    module: 'nodenext',
    target: 'es2022',
    lib: ['es2022'],
    types: ['node'],
    typeRoots: [join(ROOT, 'node_modules/@types')],
  };
  const files = {
    'example.mts': example,
    'checks.mts': TYPE_CHECKS,
    'tsconfig.json': JSON.stringify({ compilerOptions, include: ['*.mts'] }),
  };
  for (const [name, text] of Object.entries(files)) writeFileSync(join(folder, name), text);

  await promisify(execFile)(join(ROOT, 'node_modules/.bin/tsc'), ['-p', folder]).catch((error) => {
    throw new Error(error.stdout || error.message);
  });
  return join(folder, 'example.mjs');
}
