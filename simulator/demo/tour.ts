import { Readable } from 'node:stream';
import { clean } from '../../commands/clean.ts';
import { continueFork } from '../../commands/continue.ts';
import { type Command, type Context, EXIT } from '../../commands/core/command.ts';
import { fork } from '../../commands/fork.ts';
import { list } from '../../commands/list.ts';
import { merge } from '../../commands/merge.ts';
import { results } from '../../commands/results.ts';
import { campaign } from '../../commands/table.ts';
import { train } from '../../commands/train.ts';
import { usage } from '../../commands/usage.ts';
import { wait } from '../../commands/wait.ts';
import { ForksError } from '../../system/errors.ts';
import { plural } from '../../system/text.ts';
import { CAMPAIGN_FILE, MODULES } from './sample.ts';

export interface Agent {
  driver: string;
  binary: string;
}

const CHECK = 'node check.cjs';
const STEP_COUNT = 9;

/** From a task list to one merged branch, by the same commands that a user runs. */
export class Tour {
  readonly #context: Context;
  readonly #caller: Context;
  readonly #steps: { command: string; summary: string }[] = [];

  constructor(context: Context, caller: Context) {
    this.#context = context;
    this.#caller = caller;
  }

  async take(agent: Agent) {
    await this.#train(agent);
    await this.#fork();
    await this.#continue(await this.#wait());
    await this.#merge();
    await this.#attempt();
    await this.#choose();
    await this.#campaign();
    await this.#step('forks clean', async () => {
      await this.#run(clean, {});
      return 'Removed the merged worktrees and branches.';
    });
    return { steps: this.#steps, usage: await this.#run(usage, {}) };
  }

  #train(agent: Agent): Promise<void> {
    const glob = 'docs/*.md';
    return this.#step(`forks train shop --files '${glob}' --wait`, async () => {
      await this.#run(train, { base: 'shop', files: [glob], wait: true, ...agent });
      const [base] = (await this.#run(list, {})).bases;
      return `The base has read ${base?.tokens?.toLocaleString('en')} tokens, which are now cached.`;
    });
  }

  #fork(): Promise<void> {
    const prompt = 'Convert {line} to TypeScript';
    const flags = `--tasks - --prompt '${prompt}' --worktree --check '${CHECK}' --retries 1`;
    return this.#step(`git ls-files 'src/*.js' | forks fork shop ${flags}`, async () => {
      const stdin = Readable.from(MODULES.map((name) => Buffer.from(`src/${name}.js\n`)));
      const input = { base: 'shop', tasks: '-', prompt, worktree: true, check: CHECK, retries: 1 };
      await this.#run(fork, input, { ...this.#context, stdin });
      return `Started ${plural(MODULES.length, 'fork')}, each in a worktree of its own.`;
    });
  }

  /** Returns the name of a fork. */
  async #wait(): Promise<string | undefined> {
    let first: string | undefined;
    await this.#step('forks wait --all', async () => {
      const { results } = await this.#run(wait, {});
      const done = results.filter(({ status }) => status === 'ok');
      const retried = results
        .filter(({ reason }) => reason === 'check_failed')
        .map(({ name }) => name);
      const hits = done.filter(({ cache }) => cache?.verdict === 'hit');
      first = done[0]?.name;
      return `${done.length} ok, ${hits.length} from the cache. A retry mended the failed check of ${retried.join(', ')}.`;
    });
    return first;
  }

  #continue(name: string | undefined): Promise<void> {
    const prompt = 'Which rule did you follow?';
    return this.#step(`forks continue ${name} --prompt '${prompt}' --wait`, async () => {
      const reply = await this.#run(continueFork, { name, prompt, wait: true });
      return `It answered: ${'results' in reply ? reply.results[0]?.answer : ''}`;
    });
  }

  #merge(): Promise<void> {
    return this.#step(
      `forks merge --all --into typescript --squash --check '${CHECK}' --batch --resolve`,
      async () => {
        const { merged, into } = await this.#run(merge, {
          all: true,
          into: 'typescript',
          check: CHECK,
          squash: true,
          batch: true,
          resolve: true,
        });
        const resolvers = merged.filter(({ resolved }) => resolved).map(({ name }) => name);
        return `Landed ${plural(merged.length, 'fork')} on ${into}. ${resolvers.join(', ')} mended its own conflict.`;
      },
    );
  }

  #attempt(): Promise<void> {
    const prompt = 'Add src/discount.ts';
    const flags = `--attempts 2 --prompt '${prompt}' --worktree --check '${CHECK}' --wait`;
    return this.#step(`forks fork shop discount ${flags}`, async () => {
      const input = { base: 'shop', name: 'discount', attempts: 2, prompt };
      // One attempt fails its check, so the exit code is 4.
      const reply = await fork.execute(
        { ...input, worktree: true, check: CHECK, wait: true },
        this.#context,
      );
      await reply.afterDelivery?.(true);
      return 'Two forks tried the same task.';
    });
  }

  #choose(): Promise<void> {
    const command = "forks results 'discount-*' && forks merge discount-2 --into typescript";
    return this.#step(command, async () => {
      const table = await this.#run(results, { names: ['discount-*'] });
      await this.#run(merge, { names: ['discount-2'], into: 'typescript' });
      const outcomes = table.results.map(({ name, status }) => `${name} ended ${status}`);
      return `${outcomes.join(' and ')}, so the second was merged.`;
    });
  }

  #campaign(): Promise<void> {
    return this.#step(`forks campaign ${CAMPAIGN_FILE} --run default`, async () => {
      const { data } = await campaign.execute(
        { file: CAMPAIGN_FILE, run: 'default' },
        this.#context,
      );
      if (!('ended' in data) || data.ended !== 'done') throw unplanned(campaign, data);
      const counts = data.rounds.map(({ rows }) => rows).join(', then ');
      return `Its list had ${counts}, then no open notes. The work is on ${data.into}.`;
    });
  }

  async #step(command: string, work: () => Promise<string>): Promise<void> {
    this.#context.signal?.throwIfAborted();
    this.#caller.progress?.({ message: command, done: this.#steps.length, total: STEP_COUNT });
    this.#steps.push({ command, summary: await work() });
  }

  async #run<Data extends object>(
    command: Command<Data>,
    input: object,
    context = this.#context,
  ): Promise<Data> {
    const { data, exitCode = EXIT.done, afterDelivery } = await command.execute(input, context);
    await afterDelivery?.(true);
    if (exitCode === EXIT.done) return data;
    throw unplanned(command, data);
  }
}

function unplanned({ name }: Pick<Command, 'name'>, reply: object): ForksError {
  return new ForksError(
    'demo_failed',
    `\`forks ${name}\` did not go as planned: ${JSON.stringify(reply)}`,
    'Check the agent with `forks doctor`. It may be a version that forks does not know.',
  );
}
