"""The user's own certificate, read again whenever its files change."""

import ssl
from pathlib import Path

from pibus_runtime.service.process_log import log
from pibus_runtime.service.settings import SettingError, Settings


class Certificate:
    def __init__(self, settings: Settings) -> None:
        self._files = [
            Path(name).expanduser() for name in (settings.pibus_tls_cert, settings.pibus_tls_key)
        ]
        try:
            self._seen = self._versions()
            self.context = self._current = self._load()
        except OSError as error:
            raise SettingError(f"--tls-cert and --tls-key: {_reason(error)}") from None
        self.context.sni_callback = self._choose

    def names(self) -> list[str]:
        """The host names and then the addresses that it is valid for, without wildcards."""
        from cryptography import x509  # here, because it costs memory that plain http can spare

        leaf = x509.load_pem_x509_certificates(self._files[0].read_bytes())[0]
        found = [
            str(name).lower()
            for extension in leaf.extensions
            if isinstance(extension.value, x509.SubjectAlternativeName)
            for kind in (x509.DNSName, x509.IPAddress)
            for name in extension.value.get_values_for_type(kind)
        ]
        return [name for name in found if "*" not in name]

    def _versions(self) -> list[tuple[int, int]]:
        return [(status.st_ino, status.st_ctime_ns) for status in map(Path.stat, self._files)]

    def _load(self) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        # Without a password, OpenSSL would ask for one on the terminal.
        context.load_cert_chain(self._files[0], self._files[1], password="")
        return context

    def _choose(self, connection: ssl.SSLObject | ssl.SSLSocket, *_: object) -> None:
        """Called at each handshake. Halfway through a renewal, the last good pair serves on."""
        try:
            if (versions := self._versions()) != self._seen:
                self._seen = versions
                self._current = self._load()
                log.info("the certificate was read again")
        except OSError as error:
            log.warning("the new certificate is not used", reason=_reason(error))
        connection.context = self._current


def _reason(error: OSError) -> str:
    if not isinstance(error, ssl.SSLError):
        return f"{error.filename or 'a file'} cannot be read: {error.strerror}."
    if error.reason == "KEY_VALUES_MISMATCH":
        return "the key does not belong to the certificate."
    return "they must be a certificate and its key, in PEM and without a password."
