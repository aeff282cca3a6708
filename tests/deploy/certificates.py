"""A self-signed certificate, which is also its own authority."""

import subprocess

from tests.support.tools import tool


def make_certificate(folder, names="IP:127.0.0.1"):
    certificate, key = folder / "certificate.pem", folder / "key.pem"
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj /CN=test"
    alternatives = ["-addext", f"subjectAltName={names}"]
    files = ["-out", certificate, "-keyout", key]
    subprocess.run([tool("openssl"), *request.split(), *alternatives, *files], check=True)
    return certificate, key
