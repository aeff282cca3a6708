import { narrow } from "../lib/browser.ts";
import { signedOut } from "../lib/http.ts";
import { texts } from "../lib/i18n.ts";
import { Sidebar } from "../sidebar/Sidebar.tsx";
import { Dialog, Dialogs } from "../ui/Dialog.tsx";
import { Guard } from "../ui/Guard.tsx";
import { Toasts } from "../ui/toast.tsx";
import { closeDrawer, sidebarOpen } from "./look.ts";
import { route } from "./router.ts";
import { routes } from "./routes.ts";
import { SignIn } from "./SignIn.tsx";
import { TopBar } from "./TopBar.tsx";

const t = texts({ missing: ["There is no such page", "没有这个页面"], menu: ["Sidebar", "侧栏"] });

const Missing = () => <TopBar title={t("missing")} />;

function CurrentPage() {
  const { path } = route.value;
  const Content = routes.find((candidate) => candidate.path === path)?.page ?? Missing;
  return <Content />;
}

export function App() {
  if (signedOut.value) return <SignIn />;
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
        <Guard>
          <CurrentPage />
        </Guard>
      </main>
      <Dialogs />
      <Toasts />
    </>
  );
}
