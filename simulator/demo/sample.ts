// The little shop that the demo converts to TypeScript.

export const MODULES = ['cart', 'price', 'stock', 'tax'];
const HANDBOOK = ['orders', 'payments', 'returns', 'shipping'].map((topic) => `docs/${topic}.md`);

const RULES_PER_CHAPTER = 330;

export function moduleSource(name: string, type = ''): string {
  return `export const ${name} = (amount${type}) => Math.round(amount);`;
}

const CHECK = `const fs = require('node:fs');
for (const file of fs.readdirSync('src').filter((name) => name.endsWith('.ts'))) {
  if (fs.readFileSync('src/' + file, 'utf8').includes(': number')) continue;
  console.log('src/' + file + ': the parameter amount has no type');
  process.exitCode = 1;
}
`;

export const CAMPAIGN_FILE = 'notes.md';
const CAMPAIGN = `---
base: shop
list: git grep -n TODO -- help
tasks_format: diagnostics
group_by: file
may_change: ["{file}"]
message: "docs: finish {file}"
---
Settle the open notes in {file}:
{rows}
`;

export const SAMPLE_FILES: Record<string, string> = {
  'check.cjs': CHECK,
  'CHANGES.md': '',
  [CAMPAIGN_FILE]: CAMPAIGN,
  'help/cart.txt': 'TODO: adding\nTODO: removing\n',
  'help/tax.txt': 'TODO: rates\n',
  ...Object.fromEntries(MODULES.map((name) => [`src/${name}.js`, `${moduleSource(name)}\n`])),
  ...Object.fromEntries(HANDBOOK.map((path) => [path, chapter(path)])),
};

/** Filler, so that the base has a size worth caching. */
function chapter(path: string): string {
  const rule = (_: unknown, index: number) =>
    `Rule ${index + 1} of ${path}: amounts are whole cents, and are rounded only once.\n`;
  return Array.from({ length: RULES_PER_CHAPTER }, rule).join('');
}
