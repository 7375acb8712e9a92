// The rules that reach an object.

import { get, send } from "./api.js";
import { h } from "./dom.js";
import {
  badge,
  button,
  choice,
  confirm,
  empty,
  field,
  form,
  link,
  mono,
  muted,
  section,
  table,
  toast,
} from "./widgets.js";

const KINDS = {
  "append-only": "main only grows",
  "protected-ref": "this branch or tag stays where it is",
  "stable-schema": "columns are only added or widened",
  frozen: "nothing changes",
};

export function ruleTable(rules, more = {}) {
  return table(rules, {
    Rule: (rule) => h("strong", {}, rule.name),
    Kind: (rule) => [mono([rule.kind, rule.ref].filter(Boolean).join(" ")), h("div", {}, muted(KINDS[rule.kind]))],
    "Set on": (rule) => link(rule.on),
    Mode: (rule) => badge(rule.mode),
    ...more,
  });
}

function newRule({ on }, reload) {
  const ref = field("Branch or tag", "ref", { value: "main" });
  const kind = choice("Kind", "kind", Object.keys(KINDS));
  const showRef = () => {
    ref.hidden = ref.control.disabled = kind.control.value !== "protected-ref";
  };
  kind.addEventListener("change", showRef);
  showRef();
  const except = field("Except", "except", { required: false, placeholder: "principals, with commas between" });
  const set = async ({ name, except, ...fields }) => {
    const { rules } = await get("/rules", { below: true });
    if (rules.some((rule) => rule.name.toLowerCase() === name.toLowerCase())) {
      throw new Error(`A rule is named ${name} already. Remove it first, or choose another name.`);
    }
    const names = except.split(",").map((one) => one.trim());
    await send("PUT", `/rules/${encodeURIComponent(name)}`, { ...fields, on, except: names.filter(Boolean) });
    toast(`Set the rule ${name}.`);
    await reload();
  };
  return section(
    "New rule",
    form([field("Name", "name"), kind, ref, except, choice("Mode", "mode", ["refuse", "warn"])], "Set", set),
  );
}

export async function rulesTab(object, reload) {
  if (object.shared_by) {
    return empty("A share is read-only", h("p", {}, "Its rules are its provider's affair."));
  }
  const { rules } = await get("/rules", { on: object.on, below: true });
  const remove = ({ name }) =>
    confirm(`Remove the rule ${name}?`, "Writers can then do what it stops.", "Remove", async () => {
      await send("DELETE", `/rules/${encodeURIComponent(name)}`);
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
