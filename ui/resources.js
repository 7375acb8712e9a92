// External locations, storage credentials and connections.

import { get } from "./api.js";
import { h } from "./dom.js";
import { table } from "./tables.js";
import { code, empty, link, mono, section } from "./widgets.js";

const credential = (one) => one.credential && link([one.credential]);

const KINDS = {
  locations: {
    title: "External locations",
    columns: { Location: (one) => mono(one.location), Credential: credential },
    example: "icefront location create files s3://lake/files --credential lake",
  },
  credentials: {
    title: "Storage credentials",
    columns: { "Role, or where its secret is kept": (one) => mono(one.role ?? one.secret) },
    example: "icefront credential create lake --role arn:aws:iam::123456789012:role/lake",
  },
  connections: {
    title: "Connections",
    columns: { System: (one) => one.system, Address: (one) => mono(one.address), Credential: credential },
    example: "icefront connection create crm postgresql crm.example.com:5432/crm",
  },
};

export function resourcesPage() {
  const list = async ([key, { title, columns, example }]) => {
    const all = (await get(`/${key}`))[key];
    const named = { Name: (one) => link([one.name], one.kind), ...columns, Owner: (one) => one.owner };
    const none = empty(
      "None that you can see",
      h("p", {}, "A manager of the workspace makes one like this:"),
      code(example),
    );
    return section(title, all.length ? table(all, named) : none);
  };
  return Promise.all(Object.entries(KINDS).map(list));
}
