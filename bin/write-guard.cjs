// A hook of Claude Code. It refuses to rewrite a file that has changed since the base saw it, until
// this job has read it. From then on Claude Code guards the file itself.
const { createHash } = require('node:crypto');
const fs = require('node:fs');
const path = require('node:path');

const [marksFolder = '', knownAsOfMs] = process.argv.slice(2);
const call = JSON.parse(fs.readFileSync(0, 'utf8'));
const file = path.resolve(call.cwd, call.tool_input.file_path);
const mark = path.join(marksFolder, createHash('sha256').update(file).digest('hex'));

if (call.hook_event_name === 'PostToolUse') {
  fs.mkdirSync(marksFolder, { recursive: true });
  fs.writeFileSync(mark, '');
} else if (hasChanged() && !fs.existsSync(mark)) {
  console.error(`${file} may have changed since you saw it. Read it again, and keep what is new.`);
  process.exitCode = 2;
}

/** Unlike the time of modification, `ctime` is not kept by a move or a copy. */
function hasChanged() {
  const stats = fs.statSync(file, { throwIfNoEntry: false });
  return stats?.isFile() && stats.size > 0 && stats.ctimeMs >= Number(knownAsOfMs);
}
