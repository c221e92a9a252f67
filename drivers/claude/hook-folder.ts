// With `--project-config-root`, Claude Code starts every hook in that folder, the user's own too.

import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Call } from '../core/driver.ts';
import { isApplied } from '../core/project.ts';
import { safeRoot } from './project.ts';
import { settingsLayers } from './settings.ts';

/** Claude Code hands it each hook, Bash call and MCP server as one argument. */
const SHELL_PREFIX = `#!/bin/sh
if [ "$CLAUDE_PROJECT_DIR" = "$FORKS_SETTINGS_ROOT" ]; then
  export CLAUDE_PROJECT_DIR="$FORKS_AGENT_FOLDER"
  cd "$FORKS_AGENT_FOLDER" && exec /bin/sh -c "$1"
  exit
fi
case "$1" in
  *snapshot-zsh-*) exec zsh -c "$1" ;;
  *) exec bash -c "$1" ;;
esac
`;

/** Variables that send the user's hooks back to the folder in which the job works. */
export function hookFolderEnv(call: Call): Record<string, string> {
  if (isApplied(call.trust) || process.platform === 'win32') return {};
  const at = { env: { CLAUDE_CONFIG_DIR: call.home }, cwd: call.profile.cwd };
  const hasHooks = settingsLayers(at).some((layer) => layer.hooks || layer.enabledPlugins);
  const script = join(call.jobDir, 'shell-prefix');
  // The user's own prefix may confine commands. Claude Code takes " -" for the start of options.
  if (!hasHooks || call.env.CLAUDE_CODE_SHELL_PREFIX || script.includes(' -')) return {};
  writeFileSync(script, SHELL_PREFIX, { mode: 0o755 });
  return {
    CLAUDE_CODE_SHELL_PREFIX: script,
    FORKS_SETTINGS_ROOT: safeRoot(call),
    FORKS_AGENT_FOLDER: call.cwd,
  };
}
