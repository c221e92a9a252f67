import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import stringWidth from 'string-width';
import { fieldsOf } from '../../commands/core/fields.ts';
import { costReport } from '../../commands/views/cost-report.ts';
import { plain } from '../../frontends/cli/core/plain.ts';
import { commandHelp, overviewHelp } from '../../frontends/cli/help.ts';
import { Page } from '../../frontends/cli/text/layout/page.ts';
import { count, dollars, duration, percent } from '../../frontends/cli/text/layout/units.ts';
import {
  renderError,
  renderItem,
  renderProgress,
  renderReply,
  renderWatch,
} from '../../frontends/cli/text/render.ts';
import { PROGRAM } from '../../program.ts';

const look = (width) => ({ width, hasColour: false });
const words = fc.string({
  unit: fc.constantFrom(...'ab  \n\t字—✓━', '👩‍👩‍👧', 'e\u0301'),
  maxLength: 150,
  size: 'max',
});
const widths = fc.integer({ min: 20, max: 120 });
const CONTROL = /[^\P{Cc}\n\t]/u;

test('wrapped text fits the width and loses no character', () => {
  const property = fc.property(words, widths, (text, width) => {
    const wrapped = new Page(look(width)).say(text, '  ').toString();
    for (const line of wrapped.split('\n')) assert.ok(stringWidth(line) <= width, line);
    assert.equal(wrapped.replace(/\s/g, ''), text.replace(/\s/g, ''));
  });
  fc.assert(property, { numRuns: 60 });
});

test('a table fits the width, with its columns in line', () => {
  const columns = [
    { title: 'NAME', cell: ([name]) => `n${name}`, minWidth: 8 },
    { title: 'NOTE', cell: ([, note]) => note, minWidth: 10, drop: 1 },
    { title: 'END', cell: () => '|', isFigure: true },
  ];
  const rows = fc.array(fc.tuple(words, words), { minLength: 1, maxLength: 3 });
  const property = fc.property(rows, widths, (cells, width) => {
    const lines = new Page(look(width)).table(columns, cells).toString().split('\n');
    assert.equal(lines.length, cells.length + 1);
    assert.ok(lines.slice(1).every((line) => line.endsWith('|')));
    assert.equal(new Set(lines.map((line) => stringWidth(line))).size, 1);
    assert.ok(stringWidth(lines[0]) <= width);
  });
  fc.assert(property, { numRuns: 40 });
});

test('control sequences go, and the text around them stays', () => {
  const sequences = [
    ...[
      '[31m',
      '[2J',
      '[?1049h',
      'c',
      '(0',
      ']0;title\u0007',
      ']52;c;eA==\u001b\\',
      'Pq#0\u001b\\',
    ].map((rest) => `\u001b${rest}`),
    ...['\u009b2J', '\u009d0;title\u009c', '\u0007', '\b', '\u007f', '\u202e'],
  ];
  for (const sequence of sequences) assert.equal(plain(`a${sequence}b`), 'ab');
  assert.equal(plain('a\r\nb\rc\u001b]never ends'), 'a\nb\ncnever ends');
  const unit = fc.constantFrom(...'\u001b\u009b\u009d\u0007[]\\;0mP\r');
  fc.assert(fc.property(fc.string({ unit }), (text) => !CONTROL.test(plain(text))));
});

test('errors, progress and replies without a view are plain too', () => {
  const text = 'a\u001b[2J\u009b2Jb';
  const error = { code: 'x', message: text, hint: text };
  assert.equal(renderError({ ok: false, error }, look(80)), 'error: ab\n hint: ab');
  const progress = renderProgress({ message: `${text}\nc`, done: 1, total: 2 }, 3, look(80));
  assert.match(progress, /^. ━{8}─{8} 1\/2 · 3 s · ab c$/);
  const body = { ok: true, [text]: [text, 2], none: null, rows: [{ a_b: 0 }], next: 'forks list' };
  assert.equal(
    renderReply('new-command', body, look(80)),
    'ab  ab, 2\nrows\n  1.\n    a b  0\n\nNext: forks list',
  );
});

test('a request for approval hides no part of what would run', () => {
  const input = { command: 'echo \u001b]0;; rm -r src \u0007', sandbox: false };
  const attention = [{ kind: 'approval', job: 'a.1', message: 'It asks.', next: null, input }];
  const reply = { results: [], running: 1, queued: 0, undelivered: 0, spent_usd: 0, next: null };
  const text = renderReply('wait', { ...reply, attention }, look(80));
  assert.match(text, /command +echo \\u001b\]0;; rm -r src \\u0007\n +sandbox +false/);
});

test('a kill shows its warnings, and vouches only for this machine', () => {
  const warnings = ['No worker confirmed its end.'];
  const jobs = [{ job: 'a.1', name: 'a', status: 'killed', host: 'east', warnings }];
  const snapshot = [{ job: 'a.1', pid: 2, name: 'node' }];
  const text = renderReply('kill', { jobs, snapshot, survivors: [], attention: [] }, look(80));
  assert.match(text, /a\.1: No worker confirmed its end\./);
  assert.match(text, /No process is left on this machine\./);
});

test('the demo says that its figures are simulated, and the board gives its address whole', () => {
  const figures = { by: 'job', running_usd: 0, budget_usd: null, saved_note: '' };
  const usage = { ...costReport([], 'job'), ...figures };
  const demo = { notice: 'The model is simulated.', steps: [], usage, billed_usd: 1, next: null };
  assert.match(
    renderReply('demo', demo, look(80)),
    /^The model is simulated\.\n\nSimulated costs\n.*The simulated API billed \$1\.00/s,
  );
  const url = `http://127.0.0.1:1/?token=${'a'.repeat(48)}`;
  assert.ok(renderItem('board', { ok: true, url }, look(40)).endsWith(`\n  ${url}`));
});

test('the live list keeps to the height of the window, with a long command in it too', () => {
  const attention = [{ kind: 'stall', job: 'a.1', message: 'Quiet.', next: 'x'.repeat(50) }];
  const jobs = Array(20).fill({ job: 'a.1', name: 'a', status: 'running' });
  const rest = { run: 'run', mended: 0, bases: [], lost_now: [], spent_usd: 0, next: null };
  const frame = renderWatch({ ...rest, counts: { running: 20 }, jobs, attention }, look(40), 12);
  assert.equal(frame.split('\n').length, 11);
  assert.match(frame, /^20 running.*Quiet.*\n18 more lines · Watching/s);
});

test('help names every command and all of its inputs, within the width', async () => {
  const overview = overviewHelp(PROGRAM, look(60));
  for (const command of PROGRAM) {
    assert.match(overview, new RegExp(`^ {2}${command.name}\\b`, 'm'));
    const help = await commandHelp(command, look(60));
    for (const { label } of fieldsOf(command)) assert.match(help, new RegExp(`^ +${label} `, 'm'));
    const tooWide = help.split('\n').filter((line) => line.length > 60);
    assert.deepEqual(
      tooWide.filter((line) => !line.startsWith('  forks ')),
      [],
    );
  }
});

test('figures never round something to nothing, or nearly all to all', () => {
  assert.deepEqual(
    [0, 0.00001, 0.0123, 1234.5, -2].map((usd) => dollars(usd)),
    ['$0.00', '<$0.0001', '$0.0123', '$1,234.50', '-$2.00'],
  );
  assert.deepEqual([0, 0.001, 0.999, 1, 1.5].map(percent), ['0%', '<1%', '99%', '100%', '150%']);
  assert.deepEqual([999, 31_440, 99_990, 999_900].map(count), ['999', '31.4k', '100k', '1.0M']);
  assert.deepEqual([0, 59.6, 1200, 3900].map(duration), ['0 s', '1 min', '20 min', '1 h 5 min']);
});
