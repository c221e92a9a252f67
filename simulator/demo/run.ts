import { once } from 'node:events';
import type { Context } from '../../commands/core/command.ts';
import { kill } from '../../commands/kill.ts';
import { startBoard } from '../../frontends/board/server.ts';
import { roundUsd } from '../../registry/prices.ts';
import { createScratch } from '../scratch.ts';
import { playModel } from './model.ts';
import { SAMPLE_FILES } from './sample.ts';
import { type Agent, Tour } from './tour.ts';

/** Slow enough for a person to watch. */
const BOARD_LATENCY_MS = 2500;

/** Runs the tour in a scratch repository, and leaves nothing of it behind, even when interrupted. */
export async function runDemo(agent: Agent, showsBoard: boolean, caller: Context) {
  const scratch = await createScratch(caller.env);
  const { world } = scratch.simulator;
  const { signal } = caller;
  const context = { cwd: scratch.repo, env: scratch.env, stdin: null, signal };
  let board: Awaited<ReturnType<typeof startBoard>> | undefined;

  try {
    scratch.commit(SAMPLE_FILES, 'Add the shop');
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
    await scratch.close();
  }
}
