// A click is meant for what the person has read. What has just come under the pointer is not that.

const SETTLING_MS = 800;
const LOOK_MS = 100;

let pointer = { x: Number.NaN, y: Number.NaN, movedAt: 0 };

addEventListener('pointermove', notePointer, { capture: true });
addEventListener('pointerdown', notePointer, { capture: true });

function notePointer({ clientX: x, clientY: y }: PointerEvent): void {
  if (x !== pointer.x || y !== pointer.y) pointer = { x, y, movedAt: performance.now() };
}

/**
 * Follows a button's place. The returned function tells whether a click may count: the button has
 * stayed put for a moment, and the pointer has come to it since, or has been refused once.
 */
export function watchPlace(button: HTMLElement, onChange: (isSettled: boolean) => void) {
  let top: number | undefined;
  let movedAt = performance.now();
  let refusedAt = 0;
  function look(): boolean {
    const now = button.getBoundingClientRect().top;
    if (top === undefined || Math.abs(now - top) > 1) movedAt = performance.now();
    top = now;
    const isSettled = performance.now() - movedAt > SETTLING_MS;
    onChange(isSettled);
    return isSettled;
  }
  onChange(false);
  const timer = setInterval(() => (button.isConnected ? look() : clearInterval(timer)), LOOK_MS);

  return (): boolean => {
    if (!look()) return false;
    if (Math.max(pointer.movedAt, refusedAt) > movedAt) return true;
    refusedAt = performance.now();
    return false;
  };
}
