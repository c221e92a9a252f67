import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { FORKS } from '../support/project.ts';

/** The official client, connected to a `forks mcp` in the project. */
export async function connect(t, project, { program = FORKS, args = [], options } = {}) {
  const client = new Client({ name: 'test', version: '1' }, options);
  const transport = new StdioClientTransport({
    command: process.execPath,
    args: [program, 'mcp', ...args],
    cwd: project.repo,
    env: project.env,
  });
  await client.connect(transport);
  t.after(() => client.close());
  // From here on the client checks every reply against its tool's output schema.
  const { tools } = await client.listTools();

  async function call(name, input = {}, callOptions) {
    const result = await client.callTool({ name, arguments: input }, callOptions);
    return { ...result, reply: JSON.parse(result.content[0].text) };
  }
  return { client, transport, tools, call };
}
