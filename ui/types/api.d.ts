// The admin API's types. `check`, beside this file, generates "#openapi" from the gateway's OpenAPI
// document.

import type { paths } from "#openapi";

export type * from "#openapi";

type Prefix = "/api/v1/workspaces/{workspace}";

/** A workspace's routes, by their paths without the prefix. */
type Routes = { [P in keyof paths as P extends `${Prefix}${infer Rest}` ? Rest : never]: paths[P] };

export type Method = "GET" | "POST" | "PUT" | "PATCH" | "DELETE";

/** The paths that take a method. */
export type Path<M extends Method> = {
  [P in keyof Routes]: Routes[P][Lowercase<M>] extends object ? P : never;
}[keyof Routes];

type Operation<M extends Method, P extends Path<M>> = Routes[P][Lowercase<M>];

/** The JSON of a request or a response, or `undefined` if it has none. */
type Json<Message> = Message extends { content: { "application/json": infer Value } } ? Value : undefined;

/** The JSON that a route takes, or `undefined` if it takes none. */
type Input<M extends Method, P extends Path<M>> =
  Operation<M, P> extends { requestBody?: infer Request } ? Json<Request> : undefined;

/** The `body` of `send`, which is there exactly if the route takes one. */
type Body<Value> = [Value] extends [undefined] ? { body?: undefined } : { body: NonNullable<Value> };

/** The JSON that a route answers with when it succeeds. */
export type Output<M extends Method, P extends Path<M>> =
  Operation<M, P> extends { responses: infer Responses } ? Json<Responses[Exclude<keyof Responses, "default">]> : never;

/** The values for a path's `{placeholders}`. */
type Placeholders<P> = P extends `${string}{${infer Name}}${infer Rest}`
  ? Record<Name, string> & Placeholders<Rest>
  : unknown;

/**
 * Widens an enum to any string. A query may come from the page's address, and it is the gateway
 * that checks it.
 */
type Widened<Value> = Value extends string ? string : Value;

/** The query parameters of a GET. */
export type Query<P extends Path<"GET">> =
  Operation<"GET", P> extends { parameters: { query?: infer Fields extends object } }
    ? { [Name in keyof Fields]: Widened<Fields[Name]> }
    : never;

/** An argument that may be left out if it has no required field. */
type Argument<Fields> = Record<never, never> extends Fields ? [Fields?] : [Fields];

/** What `get` takes after the path: the placeholders and the query, in one object. */
export type GetArguments<P extends Path<"GET">> = Argument<
  Placeholders<P> & ([Query<P>] extends [never] ? unknown : Query<P>)
>;

/** What `send` takes after the path. */
export type SendOptions<M extends Method, P extends Path<M>> = {
  /**
   * The object that the change is about. The change is refused if that object's name has gone to
   * another.
   */
  target?: { id?: string };
} & (unknown extends Placeholders<P> ? { params?: undefined } : { params: Placeholders<P> }) &
  Body<Input<M, P>>;
