// What both cost benchmarks use. The agent is the real Claude Code, and the bill is the simulator's.
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { createProject } from '../support/project.ts';

/** As many as forks runs by default. */
const AT_ONCE = 4;

/** A session without forks, with the tools that forks gives its own. */
export function claude(project, { args = [], prompt, ttl }) {
  const tools = ['--tools', 'Bash,Read,Edit,Write,Glob,Grep,Skill', '--strict-mcp-config'];
  const env = { ...project.env, CLAUDE_CODE_PROMPT_CACHE_TTL: ttl };
  const call = promisify(execFile)('claude', ['-p', ...tools, ...args], { cwd: project.repo, env });
  call.child.stdin.end(prompt);
  return call;
}

export async function forEachTask(all, work) {
  const tasks = all.values();
  const worker = async () => {
    for (const task of tasks) await work(task);
  };
  await Promise.all(Array.from({ length: AT_ONCE }, worker));
}

export async function inProject(work, files) {
  const cleanUps = [];
  const project = await createProject({ after: (cleanUp) => cleanUps.push(cleanUp) }, files);
  try {
    return await work(project);
  } finally {
    for (const cleanUp of cleanUps) await cleanUp();
  }
}

export function dollars(amount) {
  return `$${amount.toFixed(3)}`;
}
