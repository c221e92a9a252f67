import { once } from 'node:events';
import type { Context } from '../../commands/core/command.ts';
import { kill } from '../../commands/kill.ts';
import { startBoard } from '../../frontends/board/server.ts';
import { roundUsd } from '../../registry/prices.ts';
import { createSandbox } from '../sandbox.ts';
import { playModel } from './model.ts';
import { SAMPLE_FILES } from './sample.ts';
import { type Agent, Tour } from './tour.ts';

/** Slow enough for a person to watch. */
const BOARD_LATENCY_MS = 2500;

/** Runs the tour in a sandbox, and leaves nothing of it behind, even when interrupted. */
export async function runDemo(agent: Agent, showsBoard: boolean, caller: Context) {
  const sandbox = await createSandbox(caller.env);
  const { world } = sandbox.simulator;
  const { signal } = caller;
  const context = { cwd: sandbox.repo, env: sandbox.env, stdin: null, signal };
  let board: Awaited<ReturnType<typeof startBoard>> | undefined;

  try {
    sandbox.commit(SAMPLE_FILES, 'Add the shop');
    world.script = playModel;
    if (showsBoard) {
      world.latencyMs = BOARD_LATENCY_MS;
      board = await startBoard({}, context);
      caller.emit?.({ ok: true, url: board.url });
    }
    const outcome = await new Tour(context, caller).take(agent);
    if (board && signal && !signal.aborted) {
      caller.progress?.({
        message: 'The tour is over. Ctrl-C closes the board.',
        done: 1,
        total: 1,
      });
      await once(signal, 'abort');
    }
    return { ...outcome, billed_usd: roundUsd(world.billedUsd()) };
  } finally {
    await board?.close();
    await kill.execute({ all: true }, { ...context, signal: undefined });
    await sandbox.close();
  }
}
