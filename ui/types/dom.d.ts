// The types for dom.js that JSDoc cannot express: a recursive one, and the explorer's own events.

/**
 * What an element can be filled with. Arrays are flattened, and `false`, `null` and `undefined` are
 * left out.
 */
export type Content = Node | string | false | null | undefined | Content[];

declare global {
  interface WindowEventMap {
    /** A change was sent to the gateway, with any outcome. */
    changed: Event;
    /** The session has ended. The detail is the reason, unless the user asked for it. */
    signedout: CustomEvent<string | null>;
    /** The issuer could not be told of a sign-out. The detail is the error's message. */
    notrevoked: CustomEvent<string>;
    /** A replica has not confirmed a change. The detail is the time until which it may answer as before. */
    unconfirmed: CustomEvent<string>;
  }

  interface HTMLElementEventMap {
    /** The search box is to take the focus, and the text in the detail if there is one. */
    searchfor: CustomEvent<string | null>;
  }
}
