// Keeps the page's own files, so that it opens at once and with no connection, and shows notices,
// for an open page and for a push alike. It stores nothing of the user's.
// The build puts `const BUILD = { version, files }` before this.

const { scope } = self.registration;
const CACHE = `${scope} ${BUILD.version}`;

async function install() {
  await (await caches.open(CACHE)).addAll(["./", ...BUILD.files]);
  await self.skipWaiting();
}

async function dropOlderBuilds() {
  for (const name of await caches.keys()) {
    if (name.startsWith(`${scope} `) && name !== CACHE) await caches.delete(name);
  }
}

const kept = (url) => caches.match(url, { cacheName: CACHE, ignoreVary: true });

async function file(event) {
  const found = await kept(event.request.url);
  if (found) return found;
  const response = await fetch(event.request);
  const copy = response.clone();
  if (response.ok && !response.redirected) {
    event.waitUntil(caches.open(CACHE).then((cache) => cache.put(event.request.url, copy)));
  }
  return response;
}

/** A proxy in front of pibus may want a login of its own, which the kept page would never show. */
async function yieldToLogin(pageId) {
  const response = await fetch(scope, { redirect: "manual" }).catch(() => null);
  if (response?.type !== "opaqueredirect" && response?.status !== 401) return;
  await self.registration.unregister();
  (await self.clients.get(pageId))?.postMessage({ reload: true });
}

async function page(event) {
  const found = await kept(scope);
  if (found) event.waitUntil(yieldToLogin(event.resultingClientId));
  return found ?? fetch(event.request);
}

const TEXTS = {
  done: { en: "Finished", zh: "已完成" },
  failed: { en: "Failed", zh: "运行失败" },
  waiting: { en: "Waiting for your answer", zh: "等你回应" },
  interrupted: { en: "Interrupted", zh: "已中断" },
  test: { en: "This is a test. Notices reach you here.", zh: "这是一条测试通知，此设备可以收到。" },
};

async function close(isOver) {
  for (const shown of await self.registration.getNotifications()) {
    if (shown.data && isOver(shown.data)) shown.close();
  }
}

async function show({ attention, withdrawn, language }) {
  const icon = "icon-192.png";
  if (withdrawn) return close(({ key, at }) => key === withdrawn.key && at <= withdrawn.at);
  if (!attention) {
    return self.registration.showNotification("pibus", { body: TEXTS.test[language], icon });
  }
  const { key, at, reason, title, cwd, text } = attention;
  const project = cwd.split("/").at(-1);
  const heading = [TEXTS[reason][language], project].filter(Boolean).join(" · ");
  await close((other) => other.key === key && other.at !== at);
  await self.registration.showNotification(title || project || "pibus", {
    body: text ? `${heading}\n${text}` : heading,
    // With one tag, the same news from several tabs and from a push is one notification.
    tag: `${key}:${at}`,
    timestamp: at,
    icon,
    data: attention,
  });
}

/** A private notice names no file, and leads to the inbox. */
async function follow(attention) {
  const pages = await self.clients.matchAll({ type: "window", includeUncontrolled: true });
  const open = pages.find(({ url }) => url.split(/[?#]/)[0] === scope);
  if (open) {
    open.postMessage({ show: attention ?? {} });
    return open.focus();
  }
  const { file, site } = attention ?? {};
  const place = file ? `session?${new URLSearchParams({ file, site })}` : "agents";
  return self.clients.openWindow(`${scope}#/${place}`);
}

self.addEventListener("install", (event) => event.waitUntil(install()));
self.addEventListener("activate", (event) => event.waitUntil(dropOlderBuilds()));
self.addEventListener("fetch", (event) => {
  const path = event.request.url.split("#")[0].slice(scope.length);
  if (event.request.method !== "GET" || !event.request.url.startsWith(scope)) return;
  if (!path && event.request.mode === "navigate") event.respondWith(page(event));
  else if (path.startsWith("assets/") || BUILD.files.includes(path)) event.respondWith(file(event));
});
self.addEventListener("push", (event) => event.waitUntil(show(event.data.json())));
self.addEventListener("message", (event) => event.waitUntil(show(event.data)));
self.addEventListener("notificationclick", (event) => {
  event.notification.close();
  event.waitUntil(follow(event.notification.data));
});
