// How a job finds the layer that `fork --context` planned for it.

import type { Base } from '../../registry/bases.ts';
import type { Spec } from '../../registry/spec.ts';

/**
 * The base whose head a job starts from, and whose gate it passes. A task whose layer has failed
 * or been expired falls back to the base that the user named.
 */
export function baseToRead(spec: Spec, baseNamed: (name: string) => Base | null | undefined) {
  if (spec.reads_base === undefined || spec.lineage !== null) return spec.base;
  if (spec.kind === 'train') return spec.reads_base;
  const layer = baseNamed(spec.reads_base);
  const isUsable = layer && !layer.expired && (layer.head !== null || layer.pending !== null);
  return isUsable ? spec.reads_base : spec.base;
}

/** A job that ends before its first request has shown nothing, so another must go first. */
export function withoutProbe(base: Base, job: string): Base {
  if (base.warmth.probe?.job !== job) return base;
  return { ...base, warmth: { ...base.warmth, probe: null } };
}

/** These bases, and the layers that were built on them. */
export function withLayers(names: string[], bases: Base[]): string[] {
  const layers = bases.filter(({ provenance }) => names.includes(provenance.layer_of ?? ''));
  return [...new Set([...names, ...layers.map(({ name }) => name)])];
}
