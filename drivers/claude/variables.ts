/** What a running Claude Code, or the program that hosts it, sets for its children. */
const SESSION_MARKS = [
  /^CLAUDECODE$/,
  /^CLAUDE_(PID|EFFORT|PROJECT_DIR|JOB_DIR|AGENT_SDK_(VERSION|CLIENT_APP))$/,
  /^CLAUDE_(BG|BRIDGE|PLUGIN|SESSION)_/,
  /^CLAUDE_CODE_(ENTRYPOINT|EXECPATH|SSE_PORT|ENVIRONMENT_\w+|CONTAINER_ID)$/,
  /^CLAUDE_CODE_(SESSION|CHILD|PARENT|STARTER|PERSONS|MESSAGING|BRIDGE|REMOTE|HOST|SDK|WORKER)(_|$)/,
  /^CLAUDE_CODE_(USE_(CCR|COWORK)|IS_COWORK|PROVIDER_MANAGED_BY_HOST|RESUME_|\w+_FILE_DESCRIPTOR$)/,
  // The caller's own --bare and --safe-mode.
  /^CLAUDE_CODE_(SIMPLE|SAFE_MODE)$/,
  // With this no transcript is saved, so there would be nothing to fork.
  /^CLAUDE_CODE_SKIP_PROMPT_HISTORY$/,
];

/** Every other variable is the user's setting, and passes. */
export function isSessionVariable(name: string): boolean {
  return SESSION_MARKS.some((mark) => mark.test(name));
}
