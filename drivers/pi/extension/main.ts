// The extension that every job loads into pi. It runs in pi's process, and never in forks'.
import { readFileSync, writeSync } from 'node:fs';
import type { ExtensionAPI } from '@earendil-works/pi-coding-agent';
import * as v from 'valibot';
import { keepCache } from './cache.ts';
import { enforceLimits } from './limits.ts';
import { PLAN_VARIABLE, PlanSchema } from './plan.ts';

/** If this throws, pi exits, so no job runs without its limits. */
export default function forks(pi: ExtensionAPI): void {
  const text = readFileSync(process.env[PLAN_VARIABLE] ?? '', 'utf8');
  const plan = v.parse(PlanSchema, JSON.parse(text));
  enforceLimits(pi, plan);
  keepCache(pi, plan);

  pi.on('session_start', (_event, { model, sessionManager }) => {
    report({
      type: 'forks_session',
      id: sessionManager.getSessionId(),
      model: model && `${model.provider}/${model.id}`,
      effort: pi.getThinkingLevel(),
      contextWindow: model?.contextWindow,
    });
  });
  pi.on('before_provider_request', () => {
    report({ type: 'forks_request', at: new Date().toISOString() });
  });
}

/** Adds to pi's output. What an extension gives to `process.stdout` goes to standard error. */
function report(event: object): void {
  writeSync(1, `${JSON.stringify(event)}\n`);
}
