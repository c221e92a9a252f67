import assert from 'node:assert/strict';
import { test } from 'node:test';
import { scripted } from '../../simulator/model/script.ts';
import { act, standInProject, trainedProject } from '../support/project.ts';
import { NO_BROWSER, openBrowser, serve } from './support.ts';

export const MARKUP = '<img src=x onerror=alert(1)><b>bold</b></script>';

/**
 * A test of the page, on a run and in a browser of its own. It fails too if the page loads anything
 * from outside, throws, or breaks a rule of its policy.
 */
export function testPage(title, body, { stopsBoard = false } = {}) {
  test(title, { skip: NO_BROWSER }, async (t) => {
    const [project, page] = await Promise.all([trainedProject(t), openBrowser(t)]);
    const board = await serve(t, project);
    const complaints = [];
    const origins = new Set();
    page.on('pageerror', (error) => complaints.push(error.message));
    page.on('console', (message) => {
      // The browser logs every failed request, such as that for the diff of a fork with no branch.
      const isExpected = stopsBoard || message.location().url.includes('/diff?');
      if (!isExpected) complaints.push(message.text());
    });
    page.on('request', (request) => origins.add(new URL(request.url()).origin));
    await page.goto(board.url);

    const fork = (name, replies, ...flags) =>
      project.ok('fork', 'api', name, '--prompt', `${MARKUP} ${scripted(...replies)}`, ...flags);
    await body({ project, board, page, fork, ...partsOf(page) });

    assert.deepEqual([...origins], [new URL(board.url).origin]);
    assert.deepEqual(complaints, []);
  });
}

/** Steps that share one run of the stand-in and one browser. Each begins on a fresh page. */
export function testSteps(title, body) {
  test(title, { skip: NO_BROWSER }, async (t) => {
    const [project, page] = await Promise.all([standInProject(t), openBrowser(t)]);
    const board = await serve(t, project);
    const errors = [];
    page.on('pageerror', (error) => errors.push(error.message));
    const step = (name, work) =>
      t.test(name, async () => {
        await page.setViewportSize({ width: 1280, height: 720 });
        await page.goto(board.url);
        await work();
      });
    await body({ project, board, page, step, ...partsOf(page) });
    assert.deepEqual(errors, []);
  });
}

/** A prompt on which the stand-in does these things, and gives this answer. */
export function saying(answer, ...actions) {
  return act('respond', ...actions, { result: { result: answer } });
}

export function overflowOf(locator) {
  return locator.evaluate((element) => element.scrollWidth - element.clientWidth);
}

export function shows(locator, text) {
  return locator.filter({ hasText: text }).waitFor();
}

function partsOf(page) {
  const panel = page.getByRole('dialog');
  return {
    panel,
    row: (job) => page.locator(`.row[href="#${job}"]`),
    section: (title) => panel.locator(`details:has(> summary:text-is("${title}"))`),
    fact: (label) => panel.locator(`dt:text-is("${label}") + dd`),
    button: (name) => page.getByRole('button', { name, exact: true }),
    async closePanel() {
      await page.keyboard.press('Escape');
      await page.locator('dialog').waitFor({ state: 'detached' });
    },
  };
}
