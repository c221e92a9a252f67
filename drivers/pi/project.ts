// pi applies a project's settings if its user trusts the folder, or if a flag says so.
import { dirname } from 'node:path';
import * as v from 'valibot';
import { withoutLinks } from '../../registry/checkout.ts';
import type { ProjectSupport, Surroundings } from '../core/driver.ts';
import { findSettings, pathInProject } from '../core/project.ts';
import { readConfig, userSettings } from './config.ts';

const TrustSchema = v.record(v.string(), v.nullable(v.boolean()));

/** Extensions and MCP servers are not among them: no job has any, whoever's they are. */
export const PROJECT: ProjectSupport = {
  places: [
    ...['settings.json', 'SYSTEM.md', 'APPEND_SYSTEM.md', 'skills'].map((name) => `.pi/${name}`),
    '.agents/skills',
  ],
  pattern: /(^|\/)\.(pi\/(settings\.json|(APPEND_)?SYSTEM\.md)|(pi|agents)\/skills\/.*SKILL\.md)$/i,
  isTrusted,
  needingTrust: ({ cwd }) => findSettings(PROJECT, cwd).map((path) => pathInProject(cwd, path)),
};

/** The nearest folder that has a decision decides. */
function isTrusted({ env, cwd }: Surroundings): boolean {
  const decisions = readConfig(env, 'trust.json', TrustSchema) ?? {};
  const decisionFor = (folder: string): boolean | null =>
    decisions[folder] ?? (dirname(folder) === folder ? null : decisionFor(dirname(folder)));
  return decisionFor(withoutLinks(cwd)) ?? userSettings(env).defaultProjectTrust === 'always';
}
