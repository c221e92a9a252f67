import type { World } from '../model/world.ts';
import type { MessagesRequest, Prefix } from './request.ts';

const MAX_BREAKPOINTS = 4;

/**
 * Adds the breakpoint that a request's top-level `cache_control` asks for, at its last block.
 * @returns The provider's objection, if the request breaks a documented limit.
 */
export function placeBreakpoints(
  world: World,
  { cache_control: automatic }: MessagesRequest,
  prefixes: Prefix[],
): Prefix[] | string {
  const last = prefixes.at(-1);
  if (!automatic || !last || world.topLevelBreakpoint === 'ignored') {
    return objectionTo(prefixes) ?? prefixes;
  }
  if (world.topLevelBreakpoint === 'refused')
    return 'cache_control: Extra inputs are not permitted';
  if (last.breakpoint !== null && last.breakpoint !== automatic.ttl) {
    return "The top-level cache_control has another ttl than the last block's.";
  }
  const marked = prefixes.with(-1, { ...last, breakpoint: automatic.ttl });
  return objectionTo(marked) ?? marked;
}

function objectionTo(prefixes: Prefix[]): string | null {
  const ttls = prefixes.flatMap(({ breakpoint }) => breakpoint ?? []);
  if (ttls.length > MAX_BREAKPOINTS) {
    return `A maximum of ${MAX_BREAKPOINTS} blocks with cache_control may be provided. Found ${ttls.length}.`;
  }
  const isOutOfOrder = ttls.includes('5m') && ttls.indexOf('5m') < ttls.lastIndexOf('1h');
  return isOutOfOrder
    ? "A ttl='1h' cache_control block must not come after a ttl='5m' cache_control block."
    : null;
}
