import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { parseCommandLine } from '../../frontends/cli/parse.ts';
import { didYouMean } from '../../frontends/cli/suggest.ts';
import { PROGRAM } from '../../program.ts';

const parse = (...args) => parseCommandLine(args, PROGRAM);

test('a prompt arrives unchanged, whatever it looks like', () => {
  const arrives = (prompt) => {
    for (const words of [['--prompt', prompt], [`--prompt=${prompt}`]]) {
      const line = parse('fork', ...words, 'api');
      assert.deepEqual(line.input(), { base: 'api', prompt });
      assert.deepEqual([line.wantsHelp, line.wantsVersion, line.format], [false, false, undefined]);
    }
  };
  const flags = ['--help', '-h', '--version', '--json', '--format=text', '--', '-', '- a list'];
  const others = ['"quoted"', "'quoted'", 'a=b=c', 'one\ntwo\n', '007', 'true', 'help', ''];
  for (const prompt of [...flags, ...others, '--get-yargs-completions']) arrives(prompt);
  const unit = fc.constantFrom(...'-="\' \n\\ah1.$_字');
  fc.assert(fc.property(fc.string({ unit }), arrives), { numRuns: 50 });
});

test('a flag that the parser library would misread is refused by name', () => {
  const odd = [
    '--constructor',
    '--__proto__',
    '--toString',
    '--_',
    '--$0',
    '--all.x',
    '-abc',
    '-5',
  ];
  for (const flag of [...odd, '---', '--no-run', '--get-yargs-completions']) {
    assert.throws(() => parse('list', flag).input(), {
      code: 'bad_usage',
      message: `\`forks list\` has no flag ${flag}.`,
    });
  }
  assert.throws(() => parse('kill', '--all=yes').input(), { message: '--all takes no value.' });
  assert.throws(() => parse('list', '--run').input(), { message: '--run needs a value.' });
  assert.throws(() => parse('show', 'a', 'b').input(), /did not expect "b"/);
});

test('switches, lists, numbers and names keep their meaning', () => {
  assert.deepEqual(parse('--run', 'list', 'wait', '1e3', '--any', '--', 'help').input(), {
    run: 'list',
    any: true,
    names: ['1e3', 'help'],
  });
  for (const off of [['--no-unattended'], ['--unattended=false'], ['--unattended', 'false']]) {
    assert.deepEqual(parse('init', ...off).input(), { unattended: false });
  }
  assert.deepEqual(
    parse('init', '--tools', 'Bash(a,b),Read', '--tools=Edit', '--max-minutes', '.5').input(),
    {
      tools: ['Bash(a,b)', 'Read', 'Edit'],
      max_minutes: 0.5,
    },
  );
});

test('a slip gets a suggestion, and a stranger gets none', () => {
  const names = PROGRAM.map(({ name }) => name);
  const slips = { lsit: 'list', frok: 'fork', cont: 'continue', status: 'list', USAGE: 'usage' };
  for (const [typed, meant] of Object.entries(slips)) {
    assert.equal(didYouMean(typed, names), `Did you mean ${meant}? `);
  }
  for (const typed of ['', 'x', 'zz', 'banana']) assert.equal(didYouMean(typed, names), '');
  assert.throws(() => parse('wait', '--timeout', '5').input(), { hint: /mean --timeout-s\?/ });
});
