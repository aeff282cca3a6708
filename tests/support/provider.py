"""A stand-in for a provider on loopback: it lists models, and has a subscription to sign in to."""

import json
from http.server import BaseHTTPRequestHandler

from tests.support.loopback import LoopbackServer

ACCESS, CODE, KEY = "s3cret-access", "s3cret-code", "s3cret-key"

_EXTENSION = """
export default function (pi) {
  const url = "%s";
  const token = async (code) => {
    const response = await fetch(`${url}/token/${code}`);
    return response.ok && { ...(await response.json()), expires: Date.now() + 1e9 };
  };
  async function login(user) {
    const options = [{ id: "browser", label: "Browser" }, { id: "device", label: "Device code" }];
    if ((await user.onSelect({ message: "How?", options })) === "browser") {
      user.onAuth({ url: `${url}/authorize` });
      const credential = await token(await user.onManualCodeInput());
      if (!credential) throw new Error("The code is wrong.");
      return credential;
    }
    user.onDeviceCode({ userCode: "ABCD-1234", verificationUri: `${url}/authorize` });
    for (;; await new Promise((resolve) => setTimeout(resolve, 50))) {
      const credential = await token("device");
      if (credential) return credential;
    }
  }
  const cost = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };
  pi.registerProvider("club", {
    baseUrl: "%s",
    api: "openai-completions",
    models: [{ id: "member", input: ["text"], cost, contextWindow: 1e5, maxTokens: 1e3 }],
    oauth: { name: "The Club", login, refreshToken: async (c) => c, getApiKey: (c) => c.access },
  });
}
"""


class Provider(LoopbackServer):
    def __init__(self):
        self.asked = []
        """Each request's path and its Authorization header."""
        provider = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                provider.asked.append((self.path, key := self.headers["authorization"]))
                status, body = provider._answer(self.path, key)
                self.send_response(status)
                self.send_header("location", "/v1/models")
                self.end_headers()
                self.wfile.write(json.dumps(body).encode())

            def log_message(self, *_):
                pass

        super().__init__(Handler)

    def add_to(self, pibus, model):
        """The subscription's model is the scripted one."""
        (pibus.agent / "extensions").mkdir(exist_ok=True)
        (pibus.agent / "extensions/club.js").write_text(_EXTENSION % (self.url, model.url))

    def _answer(self, path, key):
        approved = ("/authorize", None) in self.asked
        if path == f"/token/{CODE}" or (path == "/token/device" and approved):
            return 200, {"access": ACCESS, "refresh": "s3cret-refresh"}
        if path == "/v1/models":
            listed = {"data": [{"id": "small"}, {"id": "large"}]}
            return (200, listed) if key == f"Bearer {KEY}" else (401, {})
        return {"/authorize": 200, "/moved/models": 302, "/other/models": 200}.get(path, 400), "Hi"
