import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

export function connectCodex(url: string, home: string): Record<string, string> {
  const folder = join(home, '.codex');
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, 'config.toml'), configFor(url));
  return { CODEX_HOME: folder, SIMULATED_OPENAI_KEY: 'sk-openai-simulated' };
}

/** Everything that would make Codex call another server is turned off. */
function configFor(url: string): string {
  return `model_provider = "simulated"
check_for_update_on_startup = false

[analytics]
enabled = false

[feedback]
enabled = false

[features]
plugins = false
apps = false

[model_providers.simulated]
name = "Simulated OpenAI"
base_url = "${url}/v1"
env_key = "SIMULATED_OPENAI_KEY"
`;
}
