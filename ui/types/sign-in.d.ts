// The answers of the routes outside any workspace. The OpenAPI document does not describe them, so
// they are written here.

/** The answer of `POST /v1/oauth/tokens`. */
export interface TokenResponse {
  access_token: string;
  expires_in: number;
}

/** The answer of `GET /api/v1/sign-in`. */
export interface IssuerList {
  issuers: string[];
}

/** The answer of `POST /api/v1/sign-in/{issuer}/begin`. */
export interface BegunSignIn {
  url: string;
  state: string;
  verifier: string;
}

/** The answer of `POST /api/v1/sign-in/{issuer}/token`. A refresh may bring no token. */
export interface SignedIn {
  token?: string;
  expires_in?: number;
  refresh_token: string | null;
}

/** The answer of `GET /api/v1/workspaces`. */
export interface WorkspaceList {
  workspaces: string[];
}
