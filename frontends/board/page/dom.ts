/** A string always becomes a text node, never markup. Anything falsy is left out. */
export type Child = Node | string | false | null | undefined;

type Attributes = Record<string, string>;

/** An element with a class, or with attributes. */
export function h<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  attributes: string | Attributes = {},
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  return dress(document.createElement(tag), attributes, children);
}

export function svg(tag: string, attributes: Attributes, ...children: Child[]): SVGElement {
  return dress(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);
}

export function fill(parent: Element, ...children: Child[]): void {
  parent.replaceChildren(...children.flatMap((child) => child || []));
}

/** Leaves an unchanged text alone, so that a selection in it survives. */
export function setText(element: Element, text: string): void {
  if (element.textContent !== text) element.textContent = text;
}

/** Sets the numbers that the style sheet computes a position from. */
export function setVariables(element: HTMLElement, variables: Record<string, number>): void {
  for (const [name, value] of Object.entries(variables)) {
    element.style.setProperty(`--${name}`, String(value));
  }
}

/** Like `fill`, but an element that stays is not taken out, so it keeps focus and scroll. */
function arrange(parent: Element, children: Element[]): void {
  const wanted = new Set(children);
  for (const child of Array.from(parent.children)) {
    if (!wanted.has(child)) child.remove();
  }
  const focused = document.activeElement;
  let next = parent.firstElementChild;
  for (const child of children) {
    if (child === next) next = child.nextElementSibling;
    else parent.insertBefore(child, next);
  }
  if (focused instanceof HTMLElement && focused !== document.activeElement) {
    focused.focus({ preventScroll: true });
  }
}

/** Calls `draw` only for a value that differs from the last. */
export function onChange<Value>(draw: (value: Value) => void): (value: Value) => void {
  let drawn: string | undefined;
  return (value) => {
    const json = JSON.stringify(value);
    if (json !== drawn) draw(value);
    drawn = json;
  };
}

export interface View<Value> {
  element: HTMLElement;
  update(value: Value): void;
}

/** A list in which an item keeps its element for as long as its key is there. */
export function keyedList<Item>(
  element: HTMLElement,
  keyOf: (item: Item) => string,
  create: (item: Item) => View<Item>,
): View<Item[]> {
  let views = new Map<string, View<Item>>();
  return {
    element,
    update(items) {
      const known = views;
      views = new Map();
      for (const item of items) {
        const view = known.get(keyOf(item)) ?? create(item);
        view.update(item);
        views.set(keyOf(item), view);
      }
      arrange(
        element,
        [...views.values()].map((view) => view.element),
      );
    },
  };
}

function dress<E extends Element>(
  element: E,
  attributes: string | Attributes,
  children: Child[],
): E {
  const named = typeof attributes === 'string' ? { class: attributes } : attributes;
  for (const [name, value] of Object.entries(named)) element.setAttribute(name, value);
  fill(element, ...children);
  return element;
}
