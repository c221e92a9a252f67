// Installs the package as users do. It needs npm's cache or a registry: `npm run test:package`.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { compileExample } from './library/example.ts';
import { connect } from './mcp/client.ts';
import { createProject, ROOT } from './support/project.ts';

const NOBODY = 65534;

async function run(program, args, options) {
  return (await promisify(execFile)(program, args, options)).stdout;
}

/** With the caller's own settings, which name the cache and the registry. */
function npm(cwd, ...args) {
  return run('npm', [...args, '--prefer-offline', '--no-audit', '--no-fund'], { cwd });
}

function assertDemoRan(printed) {
  const { ok, usage } = JSON.parse(printed);
  assert.ok(ok && usage.cache.hit > 0, printed);
}

test('the package', { skip: process.env.npm_lifecycle_event !== 'test:package' }, async (t) => {
  const project = await createProject(t);
  const inProject = { cwd: project.repo, env: project.env };
  function folder(name) {
    mkdirSync(join(project.root, name));
    return join(project.root, name);
  }

  // A copy of the working tree, so that both kinds of install test what is not committed yet too.
  const source = folder('source');
  const listed = await run('git', ['ls-files', '-z', '-co', '--exclude-standard'], { cwd: ROOT });
  for (const file of listed.split('\0').filter((file) => file && existsSync(join(ROOT, file)))) {
    cpSync(join(ROOT, file), join(source, file));
  }
  for (const args of [['init'], ['add', '--all'], ['commit', '--message', 'Copy']]) {
    project.git('-C', source, ...args);
  }
  const [packed] = JSON.parse(await npm(source, 'pack', '--json', '--pack-destination', '..'));
  const origins = {
    tarball: join(project.root, packed.filename),
    git: `git+${pathToFileURL(source)}`,
  };

  for (const [name, origin] of Object.entries(origins)) {
    await t.test(`installs globally from ${name}, and runs outside the checkout`, async (t) => {
      const prefix = folder(`global-${name}`);
      await npm(project.root, 'install', '--global', '--prefix', prefix, origin);
      const forks = join(prefix, 'bin/forks');
      assertDemoRan(await run(forks, ['demo'], { ...inProject, cwd: prefix }));

      const { call } = await connect(t, project, { program: forks });
      assert.equal((await call('list')).reply.ok, true);
      const installed = join(prefix, 'lib/node_modules/agent-forks');
      await run('claude', ['plugin', 'validate', '--strict', installed], inProject);
    });

    await t.test(`is a typed library when installed locally from ${name}`, async (t) => {
      const app = folder(`app-${name}`);
      writeFileSync(join(app, 'package.json'), '{}');
      await npm(app, 'install', origin);
      const { repo: cwd, env } = await createProject(t);
      const printed = await run(process.execPath, [await compileExample(app)], { cwd, env });
      assert.equal(printed.match(/ ok /g).length, 4);

      const script = "require('agent-forks/replies.schema.json').$defs.WaitReply.type";
      assert.equal(await run(process.execPath, ['-p', script], { cwd: app }), 'object\n');
    });
  }

  await t.test('runs from a read-only folder, with or without a writable cache', async (t) => {
    const prefix = folder('read-only');
    await npm(project.root, 'install', '--global', '--prefix', prefix, origins.tarball);
    const home = folder('other-home');
    // Permissions do not bind root, whose programs may also be out of another user's reach.
    const user = process.getuid() === 0 ? { uid: NOBODY, gid: NOBODY } : {};
    const node = join(prefix, 'bin/node');
    const claude = join(prefix, 'bin/claude');
    cpSync(process.execPath, node);
    cpSync(join(ROOT, 'node_modules/.bin/claude'), claude, { dereference: true });
    await run('chmod', ['a+rwx', project.root, home]);
    await run('chmod', ['-R', 'a=rX', prefix]);
    t.after(() => run('chmod', ['-R', 'u+w', prefix]));

    const forks = (HOME, command) =>
      run(node, [join(prefix, 'bin/forks'), ...command], {
        cwd: home,
        env: { PATH: [dirname(node), process.env.PATH].join(delimiter), HOME },
        ...user,
      });
    assertDemoRan(await forks(home, ['demo', '--binary', claude]));
    assert.equal(JSON.parse(await forks(prefix, ['list'])).ok, true);
    assert.equal(readdirSync(join(home, '.cache/agent-forks')).length, 1);
  });
});
