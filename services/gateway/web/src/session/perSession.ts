import type { Session } from "./session.ts";

/** Makes one value for each session when it is first asked for, and keeps it as long as that. */
export function perSession<T>(make: (session: Session) => T): (session: Session) => T {
  const made = new WeakMap<Session, T>();
  return (session) => {
    const value = made.get(session) ?? make(session);
    made.set(session, value);
    return value;
  };
}
