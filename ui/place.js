// Keeps the user's place, which is the focus and what has been scrolled, when a part of the page is
// drawn again.

/** @import { Content } from "./dom.js" */

import { fill, findAll } from "./dom.js";

/** @param {Element} control */
function labelOf(control) {
  return `${control.tagName} ${control.ariaLabel ?? control.getAttribute("name") ?? control.textContent}`;
}

/**
 * Notes which control in a container has the focus.
 * @param {HTMLElement} container
 * @returns {() => boolean} Focuses the control that has taken its place, and says whether there is one.
 */
export function noteFocus(container) {
  const focused = document.activeElement;
  if (!(focused instanceof HTMLElement) || !container.contains(focused)) {
    return () => false;
  }
  const alike = () => findAll(container, focused.tagName).filter((other) => labelOf(other) === labelOf(focused));
  const position = alike().indexOf(focused);
  return () => {
    const controls = alike();
    const successor = controls[position] ?? controls.at(-1);
    successor?.focus({ preventScroll: true });
    return successor !== undefined;
  };
}

/**
 * Waits while a button or a link in a container is held down. Its click would be lost if it were
 * replaced or moved before it is let go.
 * @param {HTMLElement} container
 */
export async function endOfPress(container) {
  while (container.querySelector("button:active, a:active")) {
    await new Promise((resolve) => setTimeout(resolve, 50));
  }
}

/**
 * Replaces what is in a container. If the focus was there, it stays there.
 * @param {HTMLElement} container
 * @param {Content} content
 */
export function redraw(container, content) {
  const hadFocus = container.contains(document.activeElement);
  const restoreFocus = noteFocus(container);
  const scrolled = findAll(container, ".scroll").map(({ scrollLeft, scrollTop }) => ({
    left: scrollLeft,
    top: scrollTop,
  }));
  fill(container, content);
  for (const [index, box] of findAll(container, ".scroll").slice(0, scrolled.length).entries()) {
    box.scrollTo(scrolled[index]);
  }
  if (hadFocus && !restoreFocus()) {
    container.tabIndex = -1;
    container.focus({ preventScroll: true });
  }
}
