// Node's `child.kill` checks no identity. After a failed spawn, Node 20 even passes an
// uninitialised pid to kill(2). So our own children are signalled like any other process.

import type { ChildProcess } from 'node:child_process';
import type { Identity, Platform } from './platform.ts';

/** Null if it never started, or has exited. Until Node has seen the exit, its pid is not reused. */
export function identityOfChild(platform: Platform, child: ChildProcess): Identity | null {
  const hasExited = child.exitCode !== null || child.signalCode !== null;
  return child.pid === undefined || hasExited ? null : platform.inspect(child.pid);
}

/** Ends a child that starts nothing itself, and returns once it has gone. */
export async function endChild(platform: Platform, child: ChildProcess): Promise<void> {
  const identity = identityOfChild(platform, child);
  if (!identity) return;
  const exit = new Promise((resolve) => child.once('exit', resolve));
  // On Windows, SIGTERM is as final, and spares the search for a tree.
  await platform.signal([identity], platform.hasSignals ? 'SIGKILL' : 'SIGTERM');
  await exit;
}
