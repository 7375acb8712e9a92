// The rules that reach an object, and the form that sets one.

/** @import * as Api from "./types/api.js" */
/** @import { CatalogObject } from "./api.js" */
/** @import { FormValues } from "./forms.js" */
/** @import { Columns } from "./tables.js" */
/** @import { Reload } from "./widgets.js" */

import { get, send } from "./api.js";
import { h, required } from "./dom.js";
import {
  columnField,
  confirmDialog,
  controlOf,
  dropdown,
  field,
  form,
  formDialog,
  messageDialog,
  splitNames,
} from "./forms.js";
import { statusOf } from "./session.js";
import { table } from "./tables.js";
import { badge, button, buttonRow, empty, mono, muted, objectLink, reachOf, section, toast } from "./widgets.js";

/**
 * The kinds of rule that the form offers, each with what it promises. A rule of any other kind is
 * listed all the same, by its kind and its parameters.
 * @type {{ kind: Api.RuleKind, summary: string }[]}
 */
const KINDS = [
  { kind: "append-only", summary: "main only grows" },
  { kind: "protected-ref", summary: "this branch or tag stays where it is" },
  { kind: "stable-schema", summary: "columns are only added or widened" },
  { kind: "frozen", summary: "nothing changes" },
  { kind: "expect", summary: "new files must pass this check" },
];
/** @type {Api.Check[]} */
const CHECKS = ["not-null", "between", "rows-added", "rows-kept"];
/** @type {Api.RuleMode[]} */
const MODES = ["refuse", "warn"];
/**
 * The parameters that each kind of rule and each check takes, if any.
 * @type {Partial<Record<string, (keyof Api.NewRule)[]>>}
 */
const PARAMETERS = {
  "protected-ref": ["ref"],
  expect: ["check"],
  "not-null": ["column"],
  between: ["column", "min", "max"],
  "rows-added": ["min", "max"],
  "rows-kept": ["share"],
};

/**
 * Writes a parameter that has no notation of its own, such as `days=7` or `keys=["a","b"]`.
 * @param {string} name
 * @param {unknown} value
 */
function formatParameter(name, value) {
  return `${name}=${typeof value === "string" ? value : JSON.stringify(value)}`;
}

/**
 * Writes a rule's kind and parameters, such as `expect between price 0..100`.
 * @param {Api.RuleDetails} rule
 */
function formatRule(rule) {
  const { name, on, mode, except, binds, kind, ...parameters } = rule;
  const { ref, check, column, min, max, share, ...otherParameters } = parameters;
  const range = (min ?? max) !== undefined && `${min ?? ""}..${max ?? ""}`;
  const others = Object.entries(otherParameters)
    .filter(([, value]) => value != null)
    .map(([key, value]) => formatParameter(key, value));
  return [kind, ref, check, column, range, share?.toString(), ...others].filter(Boolean).join(" ");
}

/**
 * A table of rules.
 * @param {Api.RuleDetails[]} rules
 * @param {Columns<Api.RuleDetails>} extraColumns
 */
export function ruleTable(rules, extraColumns) {
  return table(rules, {
    Rule: (rule) => h("strong", {}, rule.name),
    Kind: (rule) => {
      const summary = KINDS.find(({ kind }) => kind === rule.kind)?.summary;
      return [mono(formatRule(rule)), summary && h("div", {}, muted(summary))];
    },
    "Set on": (rule) => objectLink(rule.on),
    Mode: (rule) => badge(rule.mode),
    ...extraColumns,
  });
}

/**
 * The fields of a rule. Of those for parameters, only the ones that the chosen kind and check
 * take are enabled.
 * @param {Api.RuleDetails} [old] The rule that is being changed.
 */
function ruleFields(old) {
  const kinds = KINDS.map(({ kind }) => kind);
  const kindField = dropdown("Kind", "kind", kinds, old?.kind);
  const checkField = dropdown("Check", "check", CHECKS, old?.check ?? undefined);
  const parameterFields = [
    field("Branch or tag", "ref", { value: old?.ref ?? "main" }),
    checkField,
    columnField("Column", "column", old?.column),
    field("At least", "min", { required: false, value: old?.min?.toString() }),
    field("At most", "max", { required: false, value: old?.max?.toString() }),
    field("Share", "share", { placeholder: "0 to 1", value: old?.share?.toString() }),
  ];
  const showParameters = () => {
    const kind = controlOf(kindField).value;
    const ofCheck = kind === "expect" ? PARAMETERS[controlOf(checkField).value] : undefined;
    const taken = [PARAMETERS[kind], ofCheck].flat();
    for (const label of parameterFields) {
      const control = controlOf(label);
      control.disabled = !taken.some((name) => name === control.name);
      label.hidden = control.disabled;
    }
  };
  kindField.addEventListener("change", showParameters);
  checkField.addEventListener("change", showParameters);
  showParameters();
  return [
    field("Name", "name", { value: old?.name, readonly: Boolean(old) }),
    kindField,
    parameterFields,
    field("Except", "except", {
      required: false,
      value: old?.except?.join(", "),
      placeholder: "principals, with commas between",
    }),
    dropdown("Mode", "mode", MODES, old?.mode),
  ];
}

/**
 * Turns the values of `ruleFields` into a rule. Empty fields are left out.
 * @param {Api.ObjectPath} on
 * @param {FormValues} values
 * @returns {Api.NewRule}
 */
function ruleOf(on, values) {
  return {
    on,
    kind: required(KINDS.find(({ kind }) => kind === values.kind)).kind,
    ref: values.ref || undefined,
    check: CHECKS.find((check) => check === values.check),
    column: values.column || undefined,
    min: values.min || undefined,
    max: values.max || undefined,
    share: values.share || undefined,
    except: splitNames(values.except),
    mode: MODES.find((mode) => mode === values.mode),
  };
}

/**
 * @param {string} name
 * @param {string[]} [warnings]
 */
function reportSet(name, warnings) {
  if (warnings) {
    messageDialog(`The rule ${name} is set, but cannot do all that it says`, warnings);
  } else {
    toast(`Set the rule ${name}.`);
  }
}

/**
 * Returns the object that a rule is on. A rule of that name may be on another by now.
 * @param {CatalogObject} object The object whose tab lists the rule.
 * @param {Api.RuleDetails} rule
 */
async function objectOf(object, { on }) {
  return on.length === object.on.length ? object : await get("/objects", { on }).catch(() => undefined);
}

/**
 * @param {CatalogObject} object The object whose tab lists the rule.
 * @param {Api.RuleDetails} rule
 * @param {Reload} reload
 */
function askToChangeRule(object, rule, reload) {
  const { name, on } = rule;
  const fields = [
    h("p", {}, `It holds for ${reachOf(on)}, and goes on holding while it is changed.`),
    ruleFields(rule),
  ];
  formDialog(`Change ${name}`, fields, "Save", async (values) => {
    const target = await objectOf(object, rule);
    const answer = await send("PUT", "/rules/{name}", { params: { name }, body: ruleOf(on, values), target });
    await reload();
    reportSet(name, answer?.warnings);
  });
}

/**
 * The section that sets a new rule on an object.
 * @param {CatalogObject} object
 * @param {Reload} reload
 */
function newRuleSection(object, reload) {
  /**
   * The name of a rule that this form has stored, but that does not hold for every commit yet. It
   * may be set again.
   * @type {string | undefined}
   */
  let unfinishedName;
  /** @param {FormValues} values */
  const submit = async (values) => {
    const { name } = values;
    const { rules } = await get("/rules", { below: true });
    if (name !== unfinishedName && rules.some((rule) => rule.name.toLowerCase() === name.toLowerCase())) {
      throw new Error(`A rule is named ${name} already. Change that, or choose another name.`);
    }
    const body = ruleOf(object.on, values);
    const answer = await send("PUT", "/rules/{name}", { params: { name }, body, target: object }).catch((error) => {
      if (statusOf(error) === 500) {
        unfinishedName = name;
      }
      throw error;
    });
    reportSet(name, answer?.warnings);
    await reload();
  };
  return section("New rule", form(ruleFields(), "Set", submit));
}

/**
 * @param {CatalogObject} object The object whose tab lists the rule.
 * @param {Api.RuleDetails} rule
 * @param {Reload} reload
 */
function askToRemoveRule(object, rule, reload) {
  const { name, on } = rule;
  const warning = `This takes it from ${reachOf(on)}. Writers can then do what it stops.`;
  confirmDialog(`Remove the rule ${name}?`, warning, "Remove", async () => {
    const target = await objectOf(object, rule);
    await send("DELETE", "/rules/{name}", { params: { name }, target });
    toast(`Removed the rule ${name}.`);
    reload();
  });
}

/**
 * The tab of the rules on an object, above it and below it.
 * @param {CatalogObject} object
 * @param {Reload} reload
 */
export async function rulesTab(object, reload) {
  if (object.shared_by) {
    return empty("A share is read-only", h("p", {}, "Its rules are its provider's affair."));
  }
  const { rules } = await get("/rules", { on: object.on, below: true });
  /** @type {Columns<Api.RuleDetails>} */
  const extraColumns = {
    Except: (rule) => rule.except?.join(", "),
    "Binds you": (rule) => (rule.binds ? "yes" : "no"),
    // Only a manager of a rule's object is told its exceptions, and only such a one may remove it.
    "#": (rule) =>
      rule.except &&
      buttonRow(
        button("Change", () => askToChangeRule(object, rule, reload)),
        button("Remove", () => askToRemoveRule(object, rule, reload)),
      ),
  };
  const none = empty("No rules", h("p", {}, "Whoever may write here can write anything."));
  return [rules.length ? ruleTable(rules, extraColumns) : none, object.may("MANAGE") && newRuleSection(object, reload)];
}
