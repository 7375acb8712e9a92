// An OpenID Connect provider on loopback: `node provider.js PORT`. Any password will do, and the login `ann+a+b`
// has the name `ann` and the groups `a` and `b`.

import Provider from "oidc-provider";

const port = Number(process.argv[2]);
const DEVICE = "urn:ietf:params:oauth:grant-type:device_code";

/** A native application may be sent back to any port of loopback. */
function client(client_id, more) {
  return {
    client_id,
    application_type: "native",
    redirect_uris: ["http://127.0.0.1/ui"],
    grant_types: ["authorization_code", "refresh_token", DEVICE],
    token_endpoint_auth_method: "none",
    ...more,
  };
}

const provider = new Provider(`http://127.0.0.1:${port}`, {
  clients: [
    client("explorer", { client_secret: "explorer-secret", token_endpoint_auth_method: "client_secret_basic" }),
    ...["cli", "notebook", "dashboard", "another-application"].map((id) => client(id)),
  ],
  features: { deviceFlow: { enabled: true }, revocation: { enabled: true } },
  pkce: { required: () => true },
  claims: { openid: ["sub"], profile: ["name", "groups"], email: ["email"] },
  conformIdTokenClaims: false,
  issueRefreshToken: () => true,
  rotateRefreshToken: true,
  ttl: { IdToken: 40 },
  findAccount(_, accountId) {
    const [name, ...groups] = accountId.split("+");
    return { accountId, claims: () => ({ sub: accountId, name, groups }) };
  },
});

provider.listen(port, "127.0.0.1");
