const SESSION_MARKS = [
  /^CLAUDECODE$/,
  /^CLAUDE_(PID|EFFORT|ENV_FILE|PROJECT_DIR|JOB_DIR)$/,
  /^CLAUDE_(CODE|AGENT_SDK|BG|BRIDGE|PLUGIN|SESSION)_/,
  // Changes the tool list, and with it the prefix.
  /^ENABLE_TOOL_SEARCH$/,
];

/**
 * Every release marks its children with new `CLAUDE_CODE_` variables, so that family is dropped
 * except for these kinds, which users set.
 */
const USER_CHOICES = [
  /^USE_(?!CCR|COWORK)|^SKIP_\w+_AUTH$|^AWS_|^API_(BASE_URL|KEY_HELPER_TTL_MS)$/,
  /^OAUTH_(TOKEN|REFRESH_TOKEN|SCOPES)$/,
  /^CLIENT_(CERT|KEY)|^CERT_STORE$|PROXY/,
  /^MAX_(RETRIES|\w+_TOKENS)$|^RETRY_|^FILE_READ_MAX_OUTPUT_TOKENS$/,
  /^DISABLE_|^ENABLE_TELEMETRY$|^OTEL_|^ATTRIBUTION_HEADER$|^EXTRA_BODY$/,
  /^(SHELL|SHELL_PREFIX|GIT_BASH_PATH|TMPDIR|SUBAGENT_MODEL|SUBPROCESS_ENV_SCRUB)$/,
];

export function isSessionVariable(name: string): boolean {
  if (!SESSION_MARKS.some((mark) => mark.test(name))) return false;
  const suffix = name.match(/^CLAUDE_CODE_(.*)/)?.[1];
  return suffix === undefined || !USER_CHOICES.some((choice) => choice.test(suffix));
}
