import { narrow } from "../lib/browser.ts";
import { signedOut } from "../lib/http.ts";
import { texts } from "../lib/i18n.ts";
import { route } from "../lib/router.ts";
import { closeDrawer, sidebarOpen } from "../ui/appearance.ts";
import { Dialog, Dialogs } from "../ui/Dialog.tsx";
import { Guard } from "../ui/Guard.tsx";
import { TopBar } from "../ui/TopBar.tsx";
import { Toasts } from "../ui/toast.tsx";
import { ConnectionNotes } from "./offline.tsx";
import { routes } from "./routes.ts";
import { Sidebar } from "./Sidebar.tsx";
import { SignIn } from "./SignIn.tsx";
import { reloading } from "./signOut.ts";

const t = texts({ missing: ["There is no such page", "没有这个页面"], menu: ["Sidebar", "侧栏"] });

const Missing = () => <TopBar title={t("missing")} />;

function CurrentPage() {
  const { path } = route.value;
  const Content = routes.find((candidate) => candidate.path === path)?.page ?? Missing;
  return <Content />;
}

export function App() {
  if (signedOut.value) return reloading.value ? null : <SignIn />;
  return (
    <>
      {sidebarOpen.value &&
        (narrow.value ? (
          <Dialog title={t("menu")} kind="drawer" onClose={closeDrawer}>
            <Sidebar />
          </Dialog>
        ) : (
          <Sidebar />
        ))}
      <main class="page">
        <ConnectionNotes />
        <Guard>
          <CurrentPage />
        </Guard>
      </main>
      <Dialogs />
      <Toasts />
    </>
  );
}
