// An object is an array of names. These write one for an address, for people, and for a shell.

export function href(on, tab) {
  return `#/o${on.map((name) => `/${encodeURIComponent(name)}`).join("")}${tab ? `?${tab}` : ""}`;
}

/** The page, object and tab that the address names. */
export function route() {
  const [path, tab] = location.hash.split("?");
  const [, page, ...names] = path.split("/");
  return { page: page || "o", on: names.filter(Boolean).map(decode), tab };
}

function decode(name) {
  try {
    return decodeURIComponent(name);
  } catch {
    return name;
  }
}

/** Shows a page, anew if it is the present one. */
export function go(address = location.hash) {
  if (address === location.hash) {
    dispatchEvent(new Event("hashchange"));
  } else {
    location.hash = address;
  }
}

export function startsWith(on, above) {
  return above.every((name, at) => on[at] === name);
}

/** As the command line takes it. */
export function dotted(on) {
  return on.map((name) => (/[."]/.test(name) ? `"${name.replaceAll('"', '""')}"` : name)).join(".") || ".";
}

/** Reads what `dotted` writes. */
export function undotted(text) {
  const names = text.match(/(?:"[^"]*"|[^."])+/g) ?? [];
  if (text !== "." && names.join(".") !== text) {
    throw new Error(`Cannot read ${text}. Write an object as main.sales, with "quotes" around a name that has a dot.`);
  }
  return names.map((name) => name.replace(/"((?:[^"]|"")*)"/g, (_, inner) => inner.replaceAll('""', '"')));
}

export function principalHref(name) {
  return `#/principal/${encodeURIComponent(name)}`;
}

export function shellWord(text) {
  return /^[\w./:@-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}

export function command(...words) {
  return ["icefront", ...words.map(shellWord)].join(" ");
}
