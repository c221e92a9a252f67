let offsetMs = 0;

/** The time by the server's clock, which wrote every time on the page. */
export function now(): number {
  return Date.now() + offsetMs;
}

export function setClock(serverNow: number): void {
  offsetMs = serverNow - Date.now();
}
