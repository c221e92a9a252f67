import { campaignView } from './campaign.ts';
import {
  approveView,
  expireView,
  killView,
  pingView,
  renewView,
  resumeView,
  sendView,
} from './control.ts';
import { cleanView, diffView, dropView, mergeView } from './landing.ts';
import { forkView, launchView, redoView, trainView, waitView } from './launch.ts';
import { listView, watchView } from './list.ts';
import { logEntryView, logsView } from './logs.ts';
import type { View } from './parts.ts';
import { resultsView } from './results.ts';
import { boardView, demoView } from './serve.ts';
import { doctorView, initView, whereView } from './setup.ts';
import { showView } from './show.ts';
import { usageView } from './usage.ts';

/** By command. One that is not here is shown as an outline. */
export const REPLY_VIEWS = new Map<string, View>([
  ['where', whereView],
  ['doctor', doctorView],
  ['init', initView],
  ['train', trainView],
  ['fork', forkView],
  ['continue', launchView],
  ['redo', redoView],
  ['campaign', campaignView],
  ['wait', waitView],
  ['results', resultsView],
  ['list', listView],
  ['show', showView],
  ['logs', logsView],
  ['usage', usageView],
  ['kill', killView],
  ['send', sendView],
  ['approve', approveView],
  ['resume', resumeView],
  ['renew', renewView],
  ['ping', pingView],
  ['expire', expireView],
  ['diff', diffView],
  ['merge', mergeView],
  ['drop', dropView],
  ['clean', cleanView],
  ['demo', demoView],
]);

/** For the items that a command emits before its reply. */
export const ITEM_VIEWS = new Map<string, View>([
  ['list', watchView],
  ['logs', logEntryView],
  ['board', boardView],
  ['demo', boardView],
]);
