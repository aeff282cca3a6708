// Shows notifications, for an open page and for a push alike. It caches nothing.

const REASONS = {
  done: { en: "Finished", zh: "已完成" },
  failed: { en: "Failed", zh: "运行失败" },
  waiting: { en: "Waiting for your answer", zh: "等你回应" },
  interrupted: { en: "Interrupted", zh: "已中断" },
};

async function show({ attention, language }) {
  const { key, at, reason, title, cwd } = attention;
  const project = cwd.split("/").at(-1);
  // With one tag, the same news from several tabs and from a push is one notification.
  const tag = `${key}:${at}`;
  for (const shown of await self.registration.getNotifications()) {
    if (shown.data?.key === key && shown.tag !== tag) shown.close();
  }
  await self.registration.showNotification(title || project, {
    body: `${REASONS[reason][language]} · ${project}`,
    tag,
    timestamp: at,
    icon: "icon-192.png",
    data: attention,
  });
}

async function openSession(attention) {
  const pages = await self.clients.matchAll({ type: "window", includeUncontrolled: true });
  const { scope } = self.registration;
  const page = pages.find(({ url }) => url.split(/[?#]/)[0] === scope);
  if (page) {
    page.postMessage(attention);
    return page.focus();
  }
  const query = new URLSearchParams({ file: attention.file, site: attention.site });
  return self.clients.openWindow(`${scope}#/session?${query}`);
}

self.addEventListener("install", () => self.skipWaiting());
self.addEventListener("push", (event) => event.waitUntil(show(event.data.json())));
self.addEventListener("message", (event) => event.waitUntil(show(event.data)));
self.addEventListener("notificationclick", (event) => {
  event.notification.close();
  event.waitUntil(openSession(event.notification.data));
});
