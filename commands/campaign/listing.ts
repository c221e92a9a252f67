// Finds what is left to do on a commit, and whether forks could work from there at all.

import { readSettings } from '../../registry/settings.ts';
import { ForksError } from '../../system/errors.ts';
import { parentsFirst } from '../../system/order.ts';
import { clip } from '../../system/text.ts';
import type { CommandOutput } from '../../workspace/merge/merge-steps.ts';
import { confinesChecks } from '../../workspace/project-command.ts';
import { FORK_VARIABLES } from '../../workspace/variables.ts';
import { gitFor } from '../input/select-branch.ts';
import { readTasks } from '../tasks/input.ts';
import type { Task } from '../tasks/task.ts';
import { readToolList } from '../tasks/tool-list.ts';
import type { Listed } from './decide.ts';
import type { CampaignPlan } from './plan.ts';
import type { CampaignCall } from './steps.ts';

const OUTPUT_SHOWN = 4000;
/** Linters exit 1 or 2 when they find something, and grep exits 1 when it finds nothing. */
const EXIT_CODES_OF_A_LIST = [0, 1, 2];

export type CampaignTask = Task & Listed;

export interface Listing {
  /** Null if the list has failed, which never means that nothing is left. */
  tasks: CampaignTask[] | null;
  output: string;
  warnings: string[];
}

export async function listAt(call: CampaignCall, commit: string): Promise<Listing> {
  const { opened, plan } = call;
  const { context } = opened;
  const { forking, list } = plan;
  if (list === undefined) {
    const { tasks, warnings } = await readTasks(forking, context);
    const named = tasks.map((task) => ({
      ...task,
      name: task.name ?? '',
      key: task.name ?? '',
      rows: 1,
    }));
    const byName = new Map(named.map((task) => [task.name, task]));
    const order = parentsFirst([...byName.keys()], (name) => byName.get(name)?.after ?? []);
    return { tasks: order.flatMap((name) => byName.get(name) ?? []), output: '', warnings };
  }

  const ran = await runOn(call, commit, list);
  const warnings = [...call.worktree.warnings];
  const printed = `${ran.stdout}${ran.stderr}`.trim();
  const output = `\`${list}\` ${howItEnded(ran)}.\n${clip(printed, OUTPUT_SHOWN)}`.trim();
  if (ran.exitCode === null || !EXIT_CODES_OF_A_LIST.includes(ran.exitCode))
    return { tasks: null, output, warnings };

  const options = {
    format: forking.tasks_format,
    groupBy: forking.group_by,
    template: plan.prompt,
    roots: [ran.cwd, context.cwd],
    globs: [...(forking.context ?? []), ...(forking.may_change ?? []), plan.message ?? ''],
  };
  try {
    const found = await readToolList(ran, { ...options, where: forking.where });
    const hasRows =
      found.rows > 0 || (forking.where && (await readToolList(ran, options)).rows > 0);
    const isList = hasRows || ran.exitCode === 0 || (ran.exitCode === 1 && printed === '');
    return {
      tasks: isList ? found.tasks : null,
      output,
      warnings: [...warnings, ...found.warnings],
    };
  } catch (error) {
    if (!(error instanceof ForksError) || error.code !== 'bad_tasks') throw error;
    return { tasks: null, output: `${error.message} ${error.hint}\n${output}`, warnings };
  }
}

/** Every fork would fail where the setup or the check already does. */
export async function assertSoundTip(call: CampaignCall, commit: string): Promise<void> {
  const { opened, plan } = call;
  const { setup, check } = readSettings(opened.run, plan.forking);
  if (isForOneFork(setup) || (setup ?? check) === undefined) return;
  const command = check === undefined || isForOneFork(check) ? 'exit 0' : check;
  const ran = await runOn(call, commit, command);
  if (ran.exitCode === 0) return;
  const printed = `${ran.stdout}${ran.stderr}`.slice(-OUTPUT_SHOWN);
  throw unsoundTip('check_failed', plan, `\`${command}\` ${howItEnded(ran)}. ${printed}`);
}

/** Runs a command as the merge's check would be run. */
async function runOn({ opened, plan, worktree }: CampaignCall, commit: string, command: string) {
  const settings = readSettings(opened.run, plan.forking);
  const { copy = [], setup } = settings;
  const place = {
    subfolder: '',
    fork: null,
    confinement: confinesChecks(settings) ? settings : null,
  };
  const setups =
    setup === undefined || isForOneFork(setup)
      ? []
      : [{ step: 'setup' as const, command: setup, ...place }];
  const failure = await worktree.prepare({ commit, checkout: gitFor(opened), copy, setups });
  if (failure) throw unsoundTip('setup_failed', plan, `${failure.detail} ${failure.output}`);
  return worktree.steps.capture({ step: 'check', command, ...place });
}

function unsoundTip(code: 'setup_failed' | 'check_failed', { into }: CampaignPlan, said: string) {
  return new ForksError(
    code,
    `Every fork would fail, since ${into} does without any change: ${said.trim()}`,
    `Mend that command, or commit a fix. Once the branch ${into} exists, \`--onto main\` gives it such a commit. No fork was started.`,
  );
}

function isForOneFork(command = ''): boolean {
  return FORK_VARIABLES.test(command);
}

function howItEnded({ exitCode }: CommandOutput): string {
  return exitCode === null ? 'was ended, or ran out of time' : `exited with code ${exitCode}`;
}
