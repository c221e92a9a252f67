import assert from 'node:assert/strict';
import { test } from 'node:test';
import { connectionOptions } from '../../cluster/connection-options.ts';
import { HeartbeatSchedule } from '../../cluster/heartbeats.ts';
import { NO_PROGRESS } from '../../registry/progress.ts';

const CLUSTER = { address: 'temporal.test:7233', tls: false };

test("Temporal's certificates may be given as data, but not twice or by halves", () => {
  const env = {
    TEMPORAL_TLS_CLIENT_CERT_DATA: 'certificate',
    TEMPORAL_TLS_CLIENT_KEY_DATA: 'key',
    TEMPORAL_TLS_SERVER_CA_CERT_DATA: 'authority',
  };
  const { clientCertPair: pair, serverRootCACertificate } = connectionOptions(CLUSTER, env).tls;
  assert.deepEqual([pair.crt, pair.key, serverRootCACertificate].map(String), Object.values(env));
  assert.equal(connectionOptions(CLUSTER, {}).tls, false);

  const refuses = (change, message) =>
    assert.throws(() => connectionOptions(CLUSTER, { ...env, ...change }), { message });
  refuses({ TEMPORAL_TLS_CLIENT_KEY_PATH: 'key.pem' }, /Both/);
  refuses({ TEMPORAL_TLS_CLIENT_KEY_DATA: '' }, /need each other/);
});

test('a heartbeat is sent for each model request, and otherwise seldom', () => {
  const sentIn60s = (lostAfterS, turnsAt) => {
    const schedule = new HeartbeatSchedule(lostAfterS);
    return Array.from({ length: 60 }, (_, second) => second).filter((second) => {
      const progress = { ...NO_PROGRESS, turns: turnsAt(second) };
      return schedule.isDue({ progress, activity: `${second}`, log_bytes: 0 }, null, second);
    });
  };
  assert.deepEqual(
    sentIn60s(120, () => 1),
    [0, 10, 20, 30, 40, 50],
  );
  assert.deepEqual(
    sentIn60s(3600, (second) => (second < 7 ? 1 : 2)),
    [0, 7, 17, 27, 37, 47, 57],
  );
  assert.equal(sentIn60s(12, () => 1).length, 30);
});
