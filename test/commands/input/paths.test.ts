import assert from 'node:assert/strict';
import { resolve } from 'node:path';
import { test } from 'node:test';
import { resolvePath } from '../../../commands/core/paths.ts';

const onWindows = (given) => resolvePath(given, 'D:\\work', 'win32');

test('on Windows, drive paths from Git Bash and Cygwin are converted', () => {
  assert.equal(onWindows('/c/Users/a b/brief.md'), 'C:\\Users\\a b\\brief.md');
  assert.equal(onWindows('/cygdrive/e/x/../y'), 'E:\\y');
  assert.equal(onWindows('/c'), 'C:\\');
});

test('on Windows, its own paths are kept', () => {
  assert.equal(onWindows('C:/Users/a'), 'C:\\Users\\a');
  assert.equal(onWindows('c/brief.md'), 'D:\\work\\c\\brief.md');
  assert.equal(onWindows('\\top'), 'D:\\top');
  assert.equal(onWindows('//server/share/a'), '\\\\server\\share\\a');
});

test('on Windows, a path that only Git Bash can place is refused', () => {
  for (const given of ['/tmp/brief.md', '/', '/cd/x', '/mnt/c/x', '/home/$(reboot)']) {
    assert.throws(() => onWindows(given), { code: 'bad_path', hint: /^[^$]*cygpath[^$]*$/ }, given);
  }
});

test('elsewhere, /c is a folder like any other', () => {
  assert.equal(resolvePath('/c/x', '/work', 'linux'), resolve('/work', '/c/x'));
});
