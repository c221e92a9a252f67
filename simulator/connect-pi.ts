import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

/** pi speaks both APIs, with the keys that the other two agents are given. */
export function connectPi(url: string, home: string): Record<string, string> {
  const folder = join(home, '.pi', 'agent');
  const providers = {
    anthropic: { baseUrl: url },
    openai: { baseUrl: `${url}/v1`, apiKey: '$SIMULATED_OPENAI_KEY' },
  };
  const settings = { defaultProvider: 'anthropic', defaultModel: 'claude-sonnet-5-6' };
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, 'models.json'), JSON.stringify({ providers }));
  writeFileSync(join(folder, 'settings.json'), JSON.stringify(settings));
  return { PI_OFFLINE: '1' };
}
