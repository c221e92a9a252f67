// Turns the plan of `fork --context` into jobs: a training for each layer, and files for each task.

import { type Base, NOT_TRAINED, readBase, writeBase } from '../../registry/bases.ts';
import type { LockedRun } from '../../registry/lock.ts';
import { MAX_NAME_LENGTH } from '../../registry/names.ts';
import { priceOf, readPrices } from '../../registry/prices.ts';
import type { Run } from '../../registry/run.ts';
import { jobSettingsOf } from '../../registry/settings.ts';
import { latestSpec, type Spec } from '../../registry/spec.ts';
import { digest } from '../../system/digest.ts';
import { layerRates } from '../bases/economics.ts';
import { warmthOf } from '../bases/warmth.ts';
import { knownTo } from '../packing/known.ts';
import { type PackedFile, packFiles, readManifest, tokensOf } from '../packing/pack.ts';
import { SYSTEM_TOKENS } from '../packing/window.ts';
import { type Need, planLayers } from './layer-plan.ts';
import type { Planner } from './planner.ts';
import type { Submission } from './submit.ts';

const HASH_LENGTH = 8;
/** One request needs no longer, and tasks are waiting for it. */
const LAYER_MINUTES = 10;

export interface NamedLayer extends Need<PackedFile> {
  name: string;
  /** An earlier launch has built it, or is building it. */
  exists: boolean;
}

export interface ContextPlan {
  layers: NamedLayer[];
  /** For each task: its layer, and the files that go in with its brief. */
  tasks: Map<string, { layer: NamedLayer | undefined; own: PackedFile[] }>;
}

export const NO_CONTEXT: ContextPlan = { layers: [], tasks: new Map() };

export function planContext(run: Run, base: Base, asked: Need<PackedFile>[]): ContextPlan {
  if (asked.length === 0) return NO_CONTEXT;
  const training = latestSpec(run, base.name)?.job;
  const inBase = packedIn(run, base, training);
  const needs = asked.map(({ tasks, files }) => ({
    tasks,
    files: files.filter((file) => inBase.get(file.path) !== file.digest),
  }));
  // The same files on the same training get the same name, so a later launch finds the layer.
  const nameOf = (files: PackedFile[]) => {
    const content = JSON.stringify([training, files.map((file) => [file.path, file.digest])]);
    const suffix = `-layer-${digest(content, HASH_LENGTH)}`;
    return base.name.slice(0, MAX_NAME_LENGTH - suffix.length) + suffix;
  };
  const existing = (files: PackedFile[]) => {
    const layer = readBase(run, nameOf(files));
    return layer && !layer.expired && (layer.head || layer.pending) ? layer : null;
  };
  const isWarm = (files: PackedFile[]) => {
    const layer = existing(files);
    return layer !== null && (layer.head === null || warmthOf(layer, Date.now()) !== 'cold');
  };
  const price = priceOf(readPrices(run), base.profile.model);
  const rates = layerRates(base, base.head?.tokens ?? SYSTEM_TOKENS, price);
  // Layers are one level deep.
  const planned = base.provenance.layer_of ? [] : planLayers(needs, { ...rates, isWarm });
  const layers = planned.map(({ tasks, files }) => ({
    name: nameOf(files),
    exists: existing(files) !== null,
    tasks,
    files,
  }));

  const layerOf = new Map(layers.flatMap((layer) => layer.tasks.map((task) => [task, layer])));
  const entries = needs.flatMap(({ tasks, files }) => {
    const layer = layerOf.get(tasks[0] ?? '');
    const shared = new Set(layer?.files.map(({ path }) => path));
    const own = files.filter(({ path }) => !shared.has(path));
    return tasks.map((task) => [task, { layer, own }] as const);
  });
  return { layers: mergeEqual(layers), tasks: new Map(entries) };
}

/**
 * The forks with their files, and then the trainings of new layers. In that order a layer is built
 * only when the tasks of earlier layers leave a slot free, so it does not go cold unused.
 */
export function contextSubmissions(
  plan: ContextPlan,
  planner: Planner,
  base: Base,
  forks: Submission[],
): Submission[] {
  const tasks = forks.map((fork) => {
    const context = plan.tasks.get(fork.spec.name);
    if (!context || fork.spec.kind !== 'fork') return fork;
    const spec = { ...fork.spec, reads_base: context.layer?.name };
    return { ...fork, spec, files: { ...fork.files, ...packFiles(context.own) } };
  });
  const fresh = plan.layers.filter(({ exists }) => !exists);
  return [...tasks, ...fresh.map((layer) => layerTraining(layer, planner, base))];
}

/** A layer's record must be there before its tasks can start, or they would go without it. */
export function recordLayers(run: LockedRun, base: Base, specs: Spec[]): void {
  for (const { name, billing, training } of specs) {
    if (!training) continue;
    const { profile } = base.pending ?? base;
    const pending = { profile, billing, provenance: training.provenance };
    writeBase(run, { name, ...pending, ...NOT_TRAINED, pending });
  }
}

/** The tokens that each task is given beyond the base. */
export function contextTokens(plan: ContextPlan, task: string) {
  const { layer, own = [] } = plan.tasks.get(task) ?? {};
  return { shared: tokensOf(layer?.files ?? []), own: tokensOf(own) };
}

/** The digests of the files that the tasks are certain to find in the base. */
function packedIn(run: Run, base: Base, training = ''): Map<string, string | null> {
  if (!base.head)
    return new Map(readManifest(run, training).map((file) => [file.path, file.digest]));
  // A retraining may or may not succeed, so either head may be the one that they get.
  return base.pending ? new Map() : knownTo(run, base.name).packed;
}

function layerTraining({ name, files }: NamedLayer, planner: Planner, base: Base): Submission {
  const { unattended, orphan_after_s, max_budget_usd, disallowed_tools } = planner.settingsWith({});
  const limits = { unattended, orphan_after_s, max_budget_usd, max_minutes: LAYER_MINUTES };
  const settings = jobSettingsOf({ ...limits, disallowed_tools });
  const { session: _adopted, ...provenance } = (base.pending ?? base).provenance;
  const recipe = { source: base.name, layer_of: base.name, files: files.map(({ path }) => path) };
  const commit = base.head ? base.commit : planner.common.head_at_launch;
  return {
    spec: { ...planner.common, name, base: name, kind: 'train', reads_base: base.name, settings },
    training: (job) => ({
      provenance: { ...provenance, ...recipe, brief_job: job },
      commit,
      template: 'layer',
      keep_warm_minutes: 0,
    }),
    brief: '',
    files: packFiles(files),
  };
}

/** Two groups of tasks can turn out to share the same files. */
function mergeEqual(layers: NamedLayer[]): NamedLayer[] {
  const merged = new Map<string, NamedLayer>();
  for (const layer of layers) {
    const earlier = merged.get(layer.name)?.tasks ?? [];
    merged.set(layer.name, { ...layer, tasks: [...earlier, ...layer.tasks] });
  }
  return [...merged.values()];
}
