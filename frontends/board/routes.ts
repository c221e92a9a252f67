import type { IncomingMessage, ServerResponse } from 'node:http';
import * as v from 'valibot';
import type { CommonInput, Context } from '../../commands/core/command.ts';
import { replyBody } from '../../commands/core/envelope.ts';
import { OpenRun, openRun } from '../../commands/core/open-run.ts';
import { diff } from '../../commands/diff.ts';
import { situationOf } from '../../commands/views/attention.ts';
import { nameOf, SelectorSchema } from '../../registry/names.ts';
import { selectJob } from '../../registry/select.ts';
import { usageError } from '../../system/errors.ts';
import { perform } from './actions.ts';
import { Answers } from './answers.ts';
import { buildDocument } from './document.ts';
import { jobFeed, runFeed } from './feeds.ts';
import { readJson, sendEvents, sendJson, writeHead } from './http.ts';
import { Overview } from './overview.ts';
import type { Changes } from './protocol.ts';
import { bounded } from './readable.ts';

interface Exchange {
  request: IncomingMessage;
  response: ServerResponse;
  query: URLSearchParams;
}

type Route = (exchange: Exchange) => Promise<void>;

/** By method and path. Only the two POST routes count as orchestrator calls. */
export async function createRoutes(
  input: CommonInput,
  context: Context,
): Promise<Map<string, Route>> {
  const { run } = await openRun(input, { ...context, isOnlooker: true });
  // Nobody should approve a tool call of which they see only the start.
  const opened = new OpenRun(run, { ...input, full: true }, context);
  const overview = new Overview(opened);
  const answers = new Answers(run);
  const { html, policy } = await buildDocument();

  const routes: Record<string, Route> = {
    async 'GET /'({ response }) {
      writeHead(response, 200, 'text/html', policy).end(html);
    },
    async 'GET /run'({ response }) {
      await sendEvents(response, (closed) => runFeed(run, overview, closed));
    },
    async 'GET /job'({ response, query }) {
      const selector = selectorIn(query);
      await sendEvents(response, (closed) =>
        jobFeed(opened, selectJob(run, selector, 'whole'), closed),
      );
    },
    async 'GET /diff'({ response, query }) {
      sendJson(response, await changesOf(selectorIn(query), input, context));
    },
    async 'GET /answers'({ response, query }) {
      const names = overview
        .read()
        .rows.flatMap(({ name, has_schema }) => (has_schema ? name : []));
      sendJson(response, answers.table([...new Set(names)], query.get('list')));
    },
    // For a hidden tab, which keeps no stream open.
    async 'GET /attention'({ response }) {
      sendJson(response, { count: situationOf(opened).attention.length });
    },
    // An open stream would not do as a sign: it stays open through the tunnel of a sleeping laptop.
    async 'POST /visible'({ response }) {
      // The folder may have been replaced since the board began.
      await openRun(input, { ...context, isOnlooker: true });
      await opened.attend();
      sendJson(response, { ok: true });
    },
    async 'POST /action'({ request, response, query }) {
      const action = await readJson(request);
      const reply = await perform(action, Number(query.get('pressed_at')), input, context);
      sendJson(response, replyBody(reply));
    },
  };
  return new Map(Object.entries(routes));
}

async function changesOf(job: string, run: CommonInput, context: Context): Promise<Changes> {
  const input = { ...run, name: nameOf(job), patch: true, full: true };
  const { data } = await diff.execute(input, { ...context, isOnlooker: true });
  if ('forks' in data) throw usageError('board', 'Give one job.');
  const { files, insertions, deletions, uncommitted, patch = '' } = data;
  return { files: files.length, insertions, deletions, uncommitted, patch: bounded(patch) };
}

function selectorIn(query: URLSearchParams): string {
  const selector = query.get('job');
  if (v.is(SelectorSchema, selector)) return selector;
  throw usageError('board', 'Give a job id, such as api.1.');
}
