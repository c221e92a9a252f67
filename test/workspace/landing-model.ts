// Each fork appends lines to a file of its own, so work that lands twice, or not at all, shows there.
// All of them also write the file `shared`, so any two conflict, and the later one gives way.
import assert from 'node:assert/strict';
import { execSync } from 'node:child_process';
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { standInProject } from '../support/project.ts';
import { continueDoing, filesOn, forkDoing, onConflict } from '../support/worktrees.ts';

export const NAMES = ['a', 'b', 'c'];
export const TARGETS = ['pr', 'other'];

export class History {
  /** By fork: the lines that it has written. */
  written = Object.fromEntries(NAMES.map((name) => [name, []]));
  /** By target and fork: the lines that the target should have. */
  landed = Object.fromEntries(TARGETS.map((target) => [target, {}]));
  count = 0;

  static async begin(t) {
    const history = new History();
    const project = await standInProject(t);
    history.project = project;
    onConflict(project, 'git checkout --theirs shared');
    for (const target of TARGETS) project.git('branch', target);
    for (const name of NAMES) {
      const command = `echo $FORKS_CHILD >> ${name}; test -e shared || echo ${name} > shared`;
      const check = `! test -e ${join(project.root, 'fail')}`;
      await forkDoing(project, name, command, '--check', check);
      history.written[name].push(`${name}.1`);
    }
    await project.ok('wait');
    return history;
  }

  async followUp(name) {
    const { results } = await continueDoing(this.project, name, `echo $FORKS_CHILD >> ${name}`);
    this.written[name].push(results[0].job);
  }

  /** A follow-up fails its check, and is repeated. */
  async redo(name) {
    const fail = join(this.project.root, 'fail');
    writeFileSync(fail, '');
    await assert.rejects(this.followUp(name), /check_failed/);
    rmSync(fail);
    const { job } = await this.project.show(name);
    const { results } = await this.project.ok('redo', '--wait');
    this.written[name].push(job, results[0].job);
  }

  async merge(name, target, isSquash) {
    const { project } = this;
    const before = project.git('rev-parse', target);
    const flags = ['--into', target, '--resolve', ...(isSquash ? ['--squash'] : [])];
    await project.ok('merge', name, ...flags);
    this.landed[target][name] = [...this.written[name]];

    const shown = (await project.ok('diff', name)).files.map(({ path }) => path);
    const moved = project.git('diff', '--name-only', before, target).split('\n').filter(Boolean);
    assert.deepEqual(
      moved.filter((file) => !shown.includes(file)),
      [],
      'only what diff shows lands',
    );
    assert.deepEqual((await project.ok('merge', name, ...flags)).merged, [], 'nothing lands twice');
  }

  rebase(target) {
    const { git } = this.project;
    this.project.commit({ [`user-${++this.count}`]: 'mine\n' });
    git('rebase', 'main', target);
    git('switch', 'main');
  }

  /** Takes every commit of the fork out of the target. */
  dropCommit(name, target) {
    const { git } = this.project;
    const commits = git('rev-list', '--reverse', '--topo-order', '--no-merges', `main..${target}`);
    const touches = (commit) =>
      git('show', '--format=', '--name-only', commit).split('\n').includes(name);
    const kept = commits.split('\n').filter((commit) => commit && !touches(commit));
    git('switch', '--force-create', target, git('merge-base', 'main', target));
    for (const commit of kept) git('cherry-pick', '--keep-redundant-commits', '-Xtheirs', commit);
    git('switch', 'main');
    delete this.landed[target][name];
  }

  /** Applies a fork to the working tree, and undoes that. */
  async apply(name) {
    const { project } = this;
    const { undo } = await project.ok('merge', name, '--apply', '--resolve');
    const lines = readFileSync(join(project.repo, name), 'utf8').trim().split('\n');
    assert.deepEqual(lines, this.written[name].slice(-lines.length));
    execSync(undo, { env: project.env });
    assert.equal(project.git('status', '--porcelain'), '');
  }

  /** A rebuild may refuse, but must then leave the branch alone. */
  async rebuildWithout(name, target) {
    const { project } = this;
    const others = Object.keys(this.landed[target]).filter((other) => other !== name);
    const before = project.git('rev-parse', target);
    await project.ok('drop', name);
    const flags = ['--into', target, '--rebuild', '--onto', 'main', '--resolve'];
    const { code, reply } = await project.forks(['merge', ...others, `${name}*`, ...flags]);
    await project.ok('drop', '--undo', ...NAMES);
    if (code === 0) {
      this.landed[target] = Object.fromEntries(others.map((one) => [one, [...this.written[one]]]));
    } else {
      assert.match(JSON.stringify(reply), /conflict/);
      assert.equal(project.git('rev-parse', target), before);
    }
  }

  async cleanAndCollect() {
    const { removed } = await this.project.ok('clean');
    for (const { name } of removed) {
      const hasAll = (target) => this.landed[target][name]?.length === this.written[name].length;
      assert.ok(TARGETS.some(hasAll), `${name} was removed before it had landed`);
    }
    this.project.git('reflog', 'expire', '--expire=now', '--all');
    this.project.git('gc', '--quiet', '--prune=now');
  }

  assertTargets() {
    const { project } = this;
    for (const target of TARGETS) {
      const names = filesOn(project, target).filter((file) => NAMES.includes(file));
      const actual = names.map((name) => [
        name,
        project.git('show', `${target}:${name}`).split('\n'),
      ]);
      assert.deepEqual(Object.fromEntries(actual), this.landed[target], target);
    }
  }

  async assertNothingLost() {
    for (const name of NAMES) {
      const { to } = await this.project.ok('diff', name);
      assert.deepEqual(this.project.git('show', `${to}:${name}`).split('\n'), this.written[name]);
    }
  }
}
