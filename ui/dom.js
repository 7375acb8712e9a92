// Builds elements. A string always becomes a text node, so no name or comment can turn into markup.

function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) {
      element.addEventListener(name.slice(2), value);
    } else if (value !== false && value != null) {
      element.setAttribute(name, value === true ? "" : value);
    }
  }
  return fill(element, children);
}

/** Replaces an element's children. Arrays are flattened, and `false`, `null` and `undefined` are left out. */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child !== false && child != null));
  return element;
}

export function h(tag, attributes = {}, ...children) {
  return build(document.createElement(tag), attributes, children);
}

export function svg(tag, attributes = {}, ...children) {
  return build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

const ICONS = {
  workspace: "M2 8l6-6 6 6M4 7v7h8V7",
  catalog: "M3 2h10v12H3zM6 2v12M8.5 5.5h2",
  schema: "M3 4c0-2.5 10-2.5 10 0s-10 2.5-10 0v8c0 2.5 10 2.5 10 0V4M3 8c0 2.5 10 2.5 10 0",
  table: "M2 3h12v10H2zM2 6.5h12M6.5 6.5V13",
  view: "M1.5 8C4 3 12 3 14.5 8 12 13 4 13 1.5 8zM6.5 8a1.5 1.5 0 103 0 1.5 1.5 0 10-3 0",
  volume: "M2 3h4l2 2h6v8H2z",
  credential: "M2 11a3 3 0 106 0 3 3 0 10-6 0M7 9l6.5-6.5M11 5l2 2",
  location: "M8 14.5C0 6 5 1.5 8 1.5S16 6 8 14.5zM8 5.5v1.5",
  connection: "M5.5 2v3M10.5 2v3M3.5 5h9v2a4.5 4 0 01-9 0zM8 11v3",
  share: "M8 10V2M5 5l3-3 3 3M3 9v5h10V9",
  dropped: "M2.5 4h11M6 4V2h4v2M4 4l1 10h6l1-10",
  unsettled: "M2 8a6 6 0 1012 0A6 6 0 102 8M8 4.5V8l2.5 1.5",
  webhook: "M14 2L2 7l5 2 2 5zM14 2L7 9",
  service: "M3 5.5h10v8H3zM8 2.5v3M6 9v1M10 9v1",
  user: "M5.5 5a2.5 2.5 0 105 0 2.5 2.5 0 10-5 0M3 14c0-6 10-6 10 0",
  group: "M4 5.5a2 2 0 104 0 2 2 0 10-4 0M1.5 13c0-5 9-5 9 0M10.5 3.7a2 2 0 010 3.6M12 9.7c1.5.5 2.5 1.6 2.5 3.3",
  audit: "M4 2h8v12H4zM6.5 5.5h3M6.5 8h3M6.5 10.5h2",
  menu: "M2 4h12M2 8h12M2 12h12",
  cross: "M5 5l6 6M11 5l-6 6",
  chevron: "M6 4l4 4-4 4",
  plus: "M8 3v10M3 8h10",
  pencil: "M3 13l.5-3L11 2.5 13.5 5 6 12.5z",
  theme: "M13.5 9.5A6 6 0 116.5 2.5a5.5 5.5 0 007 7z",
};

export function icon(name, attributes = {}) {
  const frame = { class: `icon ${name}`, viewBox: "0 0 16 16", width: 16, height: 16, "aria-hidden": "true" };
  return svg("svg", { ...frame, ...attributes }, svg("path", { d: ICONS[name] }));
}
