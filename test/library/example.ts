import { execFile } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { ROOT } from '../support/project.ts';

/** Each line must fail to compile, or the types say nothing. */
const MISTAKES = `import { createForks } from 'agent-forks';
const forks = createForks();
// @ts-expect-error
await forks.fork({ prompt: 'no base' });
// @ts-expect-error
await forks.fork({ base: 'api', max_minutes: '5' });
// @ts-expect-error
(await forks.fork({ base: 'api' })).results;
// @ts-expect-error
(await forks.fork({ base: 'api', wait: true })).results[0]?.status === 'finished';
export const answer: string | undefined = (await forks.train({ base: 'api', wait: true })).results[0]?.answer;
`;

/** Compiles the manual's example in a folder that has the package, and returns the program's path. */
export async function compileExample(folder) {
  const [, example] = readFileSync(join(ROOT, 'docs/library.md'), 'utf8').match(/```ts\n(.*?)```/s);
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
    'mistakes.mts': MISTAKES,
    'tsconfig.json': JSON.stringify({ compilerOptions, include: ['*.mts'] }),
  };
  for (const [name, text] of Object.entries(files)) writeFileSync(join(folder, name), text);

  await promisify(execFile)(join(ROOT, 'node_modules/.bin/tsc'), ['-p', folder]).catch((error) => {
    throw new Error(error.stdout || error.message);
  });
  return join(folder, 'example.mjs');
}
