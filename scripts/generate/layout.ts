// The linter's rules for imports between folders.
import { posix } from 'node:path';

/** A folder imports only from those before it. Its name stands for the files directly in it. */
const LAYERS = [
  'system',
  'system/processes',
  'system/programs',
  'registry',
  'drivers/core',
  ['drivers/claude', 'drivers/codex'],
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

const FOLDERS = LAYERS.flat();

export function layoutRules() {
  const rules = LAYERS.flatMap((layer, index) =>
    layer.map((folder) => {
      const later = LAYERS.slice(index).flat();
      // No verb imports a verb.
      const forbidden = later.filter((other) => other !== folder || folder === 'commands');
      return rule(folder, forbidden);
    }),
  );
  const table = { style: { noRestrictedImports: 'off' } };
  const overrides = [...rules, { includes: ['commands/table.ts'], linter: { rules: table } }];
  return { root: false, overrides };
}

function rule(folder: string, forbidden: string[]) {
  const patternFor = (other: string) => {
    const [top = other] = other.split('/');
    const isWhole = FOLDERS.every((known) => !known.startsWith(top) || forbidden.includes(known));
    const path = posix.relative(folder, isWhole ? top : other) || '.';
    return `${path.startsWith('.') ? path : `./${path}`}/${isWhole ? '**' : '*.ts'}`;
  };
  const message = 'This import goes against the layout. See docs/architecture.md.';
  const patterns = [{ group: [...new Set(forbidden.map(patternFor))], message }];
  const paths = folder.startsWith('drivers')
    ? { 'node:child_process': 'A driver never spawns.' }
    : {};
  const noRestrictedImports = { level: 'error', options: { patterns, paths } };
  return { includes: [`${folder}/*`], linter: { rules: { style: { noRestrictedImports } } } };
}
