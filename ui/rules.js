// The rules that reach an object.

import { get, send } from "./api.js";
import { h } from "./dom.js";
import { choice, confirm, field, form, splitNames, tell } from "./forms.js";
import { table } from "./tables.js";
import { badge, button, empty, link, mono, muted, section, toast } from "./widgets.js";

const KINDS = {
  "append-only": "main only grows",
  "protected-ref": "this branch or tag stays where it is",
  "stable-schema": "columns are only added or widened",
  frozen: "nothing changes",
  expect: "new files must pass this check",
};
/** The fields that each kind and each check takes. */
const TAKES = {
  "protected-ref": ["ref"],
  expect: ["check"],
  "not-null": ["column"],
  between: ["column", "min", "max"],
  "rows-added": ["min", "max"],
  "rows-kept": ["share"],
};

function terms({ kind, ref, check, column, min, max, share }) {
  const range = (min ?? max) !== undefined && `${min ?? ""}..${max ?? ""}`;
  return [kind, ref, check, column, range, share?.toString()].filter(Boolean).join(" ");
}

export function ruleTable(rules, more = {}) {
  return table(rules, {
    Rule: (rule) => h("strong", {}, rule.name),
    Kind: (rule) => [mono(terms(rule)), h("div", {}, muted(KINDS[rule.kind]))],
    "Set on": (rule) => link(rule.on),
    Mode: (rule) => badge(rule.mode),
    ...more,
  });
}

function newRule(object, reload) {
  const kind = choice("Kind", "kind", Object.keys(KINDS));
  const more = {
    ref: field("Branch or tag", "ref", { value: "main" }),
    check: choice("Check", "check", ["not-null", "between", "rows-added", "rows-kept"]),
    column: field("Column", "column"),
    min: field("At least", "min", { required: false }),
    max: field("At most", "max", { required: false }),
    share: field("Share", "share", { placeholder: "0 to 1" }),
  };
  const showTaken = () => {
    const chosen = kind.control.value;
    const taken = [TAKES[chosen], chosen === "expect" && TAKES[more.check.control.value]].flat();
    for (const [name, label] of Object.entries(more)) {
      label.hidden = label.control.disabled = !taken.includes(name);
    }
  };
  kind.addEventListener("change", showTaken);
  more.check.addEventListener("change", showTaken);
  showTaken();
  const except = field("Except", "except", { required: false, placeholder: "principals, with commas between" });
  /** The name of a rule that this form has stored, and that did not hold for every commit yet. It is to be set again. */
  let unfinished;
  const set = async ({ name, except, ...fields }) => {
    const { rules } = await get("/rules", { below: true });
    if (name !== unfinished && rules.some((rule) => rule.name.toLowerCase() === name.toLowerCase())) {
      throw new Error(`A rule is named ${name} already. Remove it first, or choose another name.`);
    }
    const given = Object.fromEntries(Object.entries(fields).filter(([, text]) => text));
    const rule = { ...given, on: object.on, except: splitNames(except) };
    const { warnings } = await send("PUT", `/rules/${encodeURIComponent(name)}`, rule, object).catch((error) => {
      unfinished = error.status === 500 ? name : unfinished;
      throw error;
    });
    if (warnings) {
      tell(`The rule ${name} is set, but cannot do all that it says`, warnings);
    } else {
      toast(`Set the rule ${name}.`);
    }
    await reload();
  };
  return section(
    "New rule",
    form(
      [field("Name", "name"), kind, Object.values(more), except, choice("Mode", "mode", ["refuse", "warn"])],
      "Set",
      set,
    ),
  );
}

export async function rulesTab(object, reload) {
  if (object.shared_by) {
    return empty("A share is read-only", h("p", {}, "Its rules are its provider's affair."));
  }
  const { rules } = await get("/rules", { on: object.on, below: true });
  const remove = ({ name, on }) =>
    confirm(`Remove the rule ${name}?`, "Writers can then do what it stops.", "Remove", async () => {
      // A rule of that name may be on another object by now.
      const ruled = on.length === object.on.length ? object : await get("/objects", { on }).catch(() => undefined);
      await send("DELETE", `/rules/${encodeURIComponent(name)}`, undefined, ruled);
      toast(`Removed the rule ${name}.`);
      reload();
    });
  // Only a manager of a rule's object is told its exceptions.
  const more = {
    Except: (rule) => rule.except?.join(", "),
    "Binds you": (rule) => (rule.binds ? "yes" : "no"),
    "#": (rule) => rule.except && button("Remove", () => remove(rule)),
  };
  return [
    rules.length ? ruleTable(rules, more) : empty("No rules", h("p", {}, "Whoever may write here can write anything.")),
    object.may("MANAGE") && newRule(object, reload),
  ];
}
