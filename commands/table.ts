import { approve } from './approve.ts';
import { defineCampaign } from './campaign/command.ts';
import { clean } from './clean.ts';
import { continueFork } from './continue.ts';
import type { Command } from './core/command.ts';
import { diff } from './diff.ts';
import { doctor } from './doctor.ts';
import { drop } from './drop.ts';
import { expire } from './expire.ts';
import { fork } from './fork.ts';
import { init } from './init.ts';
import { kill } from './kill.ts';
import { list } from './list.ts';
import { logs } from './logs.ts';
import { merge } from './merge.ts';
import { ping } from './ping.ts';
import { redo } from './redo.ts';
import { renew } from './renew.ts';
import { results } from './results.ts';
import { resume } from './resume.ts';
import { send } from './send.ts';
import { show } from './show.ts';
import { train } from './train.ts';
import { usage } from './usage.ts';
import { wait } from './wait.ts';
import { where } from './where.ts';

export const campaign = defineCampaign({ init, train, fork, merge });

/** The commands that every front end offers. */
export const COMMANDS: Command[] = [
  where,
  doctor,
  init,
  train,
  fork,
  continueFork,
  redo,
  campaign,
  wait,
  results,
  list,
  show,
  logs,
  usage,
  send,
  approve,
  kill,
  resume,
  renew,
  ping,
  expire,
  diff,
  merge,
  drop,
  clean,
];
