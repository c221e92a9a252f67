import { once } from 'node:events';
import * as v from 'valibot';
import { defineCommand } from '../../commands/core/command.ts';
import { whole } from '../../registry/fields.ts';
import { usageError } from '../../system/errors.ts';

const MAX_PORT = 65_535;

export const board = defineCommand({
  name: 'board',
  group: 'Serve',
  summary: 'Serve a live web page of the run, for this machine only',
  effect: 'read',
  ownsStdout: true,
  input: {
    port: v.optional(
      v.pipe(
        whole(0, 'The port on 127.0.0.1 (default: any free one)'),
        v.maxValue(MAX_PORT, `give a port up to ${MAX_PORT}`),
      ),
    ),
  },
  output: v.object({ url: v.string() }),
  examples: ['board', 'board --port 8377'],

  async run(input, context) {
    const { emit, signal = new AbortController().signal } = context;
    if (!emit) throw usageError('board', 'The board works only on the command line.');
    const { startBoard } = await import('./server.ts');
    const { url, close } = await startBoard(input, context);
    emit({ ok: true, url });
    if (!signal.aborted) await once(signal, 'abort');
    await close();
    return { data: { url } };
  },
});
