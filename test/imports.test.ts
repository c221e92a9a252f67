import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { join, posix } from 'node:path';
import { test } from 'node:test';
import { ROOT } from './support/project.ts';

/** A folder imports only from those before it. Its name stands for the files directly in it. */
const LAYERS = [
  'system',
  'system/processes',
  'system/programs',
  'registry',
  'drivers/core',
  'drivers/pi/extension',
  ['drivers/claude', 'drivers/codex', 'drivers/pi'],
  'drivers',
  'workspace',
  'workspace/prepare',
  'workspace/merge',
  'workspace/clean',
  'supervisor/bases',
  'supervisor/packing',
  'supervisor/plan',
  'supervisor/queue',
  'supervisor/job',
  'supervisor',
  'cluster',
  'commands/core',
  'commands/input',
  'commands/tasks/formats',
  'commands/tasks',
  'commands/views',
  'commands/results',
  'commands/waiting',
  'commands/launching',
  'commands/control',
  'commands/diagnosis',
  'commands/campaign',
  'commands',
  'frontends/library',
  'frontends/cli/core',
  'frontends/cli/completing',
  'frontends/cli/text/layout',
  'frontends/cli/text/views',
  'frontends/cli/text',
  'frontends/cli',
  ['frontends/mcp', 'frontends/board'],
  'frontends/board/page',
  'simulator/model',
  ['simulator/anthropic', 'simulator/openai'],
  'simulator',
  'simulator/demo',
].map((layer) => [layer].flat());

const sources = LAYERS.flat().flatMap((folder) =>
  readdirSync(join(ROOT, folder))
    .filter((name) => name.endsWith('.ts'))
    .map((name) => ({
      folder,
      file: `${folder}/${name}`,
      text: readFileSync(join(ROOT, folder, name), 'utf8'),
    })),
);
const rankOf = (folder) => LAYERS.findIndex((layer) => layer.includes(folder));

test('imports follow the order of the folders, and no verb imports a verb', () => {
  const wrong = sources.flatMap(({ folder, file, text }) =>
    [...text.matchAll(/(?:from |import\()'(\.[^']+\.ts)'/g)].flatMap(([, path]) => {
      const other = posix.dirname(posix.join(folder, path));
      const isAllowed =
        other === folder
          ? folder !== 'commands' || file === 'commands/table.ts'
          : rankOf(other) < rankOf(folder);
      return isAllowed ? [] : `${file} imports ${path}`;
    }),
  );
  assert.deepEqual(wrong, []);
});

test("no driver spawns, and only the registry walks a name's jobs", () => {
  const using = (pattern) =>
    sources.filter(({ text }) => pattern.test(text)).map(({ file }) => file);
  assert.deepEqual(
    using(/node:child_process/).filter((file) => file.startsWith('drivers/')),
    [],
  );
  assert.deepEqual(
    using(/\bjobsOf\(/).filter((file) => !file.startsWith('registry/')),
    [],
  );
});
