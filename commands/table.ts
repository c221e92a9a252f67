import type { Command } from './command.ts';
import { continueFork } from './continue.ts';
import { expire } from './expire.ts';
import { fork } from './fork.ts';
import { init } from './init.ts';
import { kill } from './kill.ts';
import { list } from './list.ts';
import { logs } from './logs.ts';
import { ping } from './ping.ts';
import { renew } from './renew.ts';
import { resume } from './resume.ts';
import { show } from './show.ts';
import { train } from './train.ts';
import { usage } from './usage.ts';
import { wait } from './wait.ts';
import { where } from './where.ts';

/** The commands that every front end offers. */
export const COMMANDS: Command[] = [
  where,
  init,
  train,
  fork,
  continueFork,
  wait,
  list,
  show,
  logs,
  usage,
  kill,
  resume,
  renew,
  ping,
  expire,
];
