import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { scripted } from '../../simulator/model/script.ts';

export function put(folder, file, content) {
  mkdirSync(dirname(join(folder, file)), { recursive: true });
  writeFileSync(
    join(folder, file),
    typeof content === 'string' ? content : JSON.stringify(content),
  );
}

/** A prompt on which the model takes one turn for each shell command or tool call. */
export function calling(...calls) {
  return scripted(
    ...calls.map((call) => (typeof call === 'string' ? { shell: call } : { tools: [call] })),
  );
}

/** Runs a command that launches one job. Returns the job, and all that its tools told the model. */
export async function runAndShow(project, ...args) {
  const earlier = project.world.charges.length;
  const { reply, stdout } = await project.forks([...args, '--wait']);
  if (!reply.results?.[0]) throw new Error(stdout);
  const said = project.world.charges.slice(earlier).flatMap(({ toolResults }) => toolResults);
  return { ...(await project.show(reply.results[0].job)), said: said.join('\n') };
}
