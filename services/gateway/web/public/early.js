// Asks for the session in the address while the page's code is still loading. The request is the
// one that `Session.page` makes, so the browser hands that its answer.
{
  const [path, query] = location.hash.split(/\?(.*)/);
  const given = new URLSearchParams(query);
  const named = ["file", "site"].filter((name) => given.get(name));
  if (path === "#/session" && named.includes("file")) {
    const session = named.map((name) => `${name}=${encodeURIComponent(given.get(name))}`);
    const href = `api/session?${session.join("&")}&limit=200&light=true`;
    const preload = { rel: "preload", as: "fetch", crossOrigin: "anonymous", href };
    document.head.append(Object.assign(document.createElement("link"), preload));
  }
}
