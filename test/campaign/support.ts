import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { standInStarts } from '../support/jobs.ts';
import { createProject, STAND_IN } from '../support/project.ts';
import { doing } from '../support/worktrees.ts';

/** The stand-in runs a script that a test can replace. By default it mends the task's file. */
const PROMPT = `${doing('sh ~/fix.sh')}\nFix {file}:\n{rows}`;
export const MEND_ALL = 'sed -i.old /TODO/d "$FORKS_TASK_FILE"; rm "$FORKS_TASK_FILE.old"';

const KEYS = {
  base: '{ prompt: Read. }',
  binary: STAND_IN,
  list: 'git grep -n TODO -- src',
  tasks_format: 'diagnostics',
  group_by: 'file',
  message: '"fix: {file}"',
};

/** A project whose files under src/ have these texts, and the campaign `todo.md` to mend them. */
export async function campaignProject(t, sources, keys = {}) {
  const project = await createProject(t);
  const files = Object.entries(sources).map(([name, text]) => [`src/${name}`, `kept\n${text}\n`]);
  project.commit(Object.fromEntries(files));
  project.runDir = join(project.repo, '.forks/todo');
  const file = join(project.root, 'todo.md');
  const campaign = {
    project,
    file,
    write(changed = {}, prompt = PROMPT) {
      const given = Object.entries({ ...KEYS, ...keys, ...changed }).filter(([, value]) => value);
      const matter = given.map(([key, value]) => `${key}: ${value}\n`).join('');
      writeFileSync(file, `---\n${matter}---\n${prompt}\n`);
    },
    reword: () => campaign.write({}, `Take care. ${PROMPT}`),
    fixWith: (script) => writeFileSync(join(project.home, 'fix.sh'), script),
    run: (code, ...flags) => project.exits(code, ['campaign', file, ...flags]),
    inRun: (code, ...args) => project.exits(code, [...args, '--run', 'todo']),
    starts: () => (existsSync(join(project.home, 'starts')) ? standInStarts(project) : []),
    subjects: () => project.git('log', '--format=%s', 'HEAD..todo').split('\n').filter(Boolean),
  };
  campaign.write();
  campaign.fixWith(MEND_ALL);
  return campaign;
}

export function todos(count) {
  return Object.fromEntries(Array.from({ length: count }, (_, index) => [`f${index}`, 'TODO']));
}

export function figuresOf({ rounds }) {
  return rounds.map(({ listed, landed, failed }) => [listed, landed, failed]);
}
