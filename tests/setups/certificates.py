"""Certificates as people make them with `openssl`, and which of them a client should accept."""

import os
import shutil
import subprocess
import time
from pathlib import Path
from typing import NamedTuple

from service import wait_until

AUTHORITY = "basicConstraints = critical, CA:TRUE"
ONLY_LOCALHOST = "nameConstraints = critical, permitted;DNS:localhost"


class Identity(NamedTuple):
    """What a server presents, and the file that its clients are told to trust."""

    chain: Path
    key: Path
    trusted: Path


class Workshop:
    def __init__(self, folder):
        self.folder = folder
        # Making RSA keys is slow, so the servers share one. Each authority has its own.
        self.openssl("genrsa -out server.key 2048")

    def openssl(self, command):
        done = subprocess.run(["openssl", *command.split()], cwd=self.folder, capture_output=True)
        assert done.returncode == 0, done.stderr
        return done.stdout + done.stderr

    def self_signed(self, name, host="localhost", options=""):
        """`openssl req -x509` marks it as an authority."""
        self.openssl(f"req -x509 -text -key server.key -subj /CN={host} -out {name}.crt {options}")

    def authority(self, name, issuer=None, extensions=AUTHORITY, days=30):
        self.openssl(f"ecparam -genkey -name prime256v1 -out {name}.key")
        self.issue(name, issuer, name, extensions, days, key=name)

    def issue(self, name, issuer, host="localhost", extensions="", days=30, key="server"):
        """With no extensions, OpenSSL before 3.2 makes it of X.509 version 1."""
        self.openssl(f"req -new -key {key}.key -subj /CN={host} -out {name}.csr")
        options = f"-signkey {key}.key"
        if issuer:
            options = f"-CA {issuer}.crt -CAkey {issuer}.key -CAcreateserial"
        if extensions:
            (self.folder / "extensions.cnf").write_text(extensions)
            options += " -extfile extensions.cnf"
        self.openssl(f"x509 -req -text -in {name}.csr -days {days} -out {name}.crt {options}")

    def identity(self, chain, trusted):
        return Identity(self._bundle(chain), self.folder / "server.key", self._bundle(trusted))

    def _bundle(self, names):
        path = self.folder / f"{names.replace(' ', '+')}.pem"
        path.write_text("".join((self.folder / f"{it}.crt").read_text() for it in names.split()))
        return path


def make_all(folder):
    shop = Workshop(folder)
    shop.authority("root")
    # These last until the end of the second in which they are made.
    shop.issue("expired", "root", days=0)
    shop.issue("expired-self-signed", None, extensions=AUTHORITY, days=0)
    shop.authority("expired-root", days=0)
    shop.authority("expired-intermediate", "root", days=0)
    all_expired = int(time.time()) + 1

    shop.self_signed("self-signed")
    shop.self_signed("self-signed-modern", "shop", "-addext subjectAltName=DNS:localhost")
    shop.self_signed("signing-only", options="-addext keyUsage=keyCertSign")
    shop.authority("unrelated")
    shop.authority("intermediate", "root")
    shop.authority("version-1-root", extensions="")
    if b"-x509v1" in shop.openssl("req -help"):
        files = "-key version-1-root.key -out version-1-root.crt"
        shop.openssl(f"req -x509v1 -config {os.devnull} -subj /CN=old {files}")
    shop.authority("no-authority", "root", "basicConstraints = CA:FALSE")
    shop.authority("version-1-no-authority", "root", "")
    shop.authority("pinned-server", extensions="basicConstraints = CA:FALSE")
    shop.authority("constrained", "root", f"{AUTHORITY}\n{ONLY_LOCALHOST}")
    for issuer in [path.stem for path in folder.glob("*.key") if path.stem != "server"]:
        shop.issue(f"by-{issuer}", issuer)

    shop.issue("outside-constraint", "constrained", "db.shop.test")
    shop.issue("wildcard", "root", "*.shop.test")
    shop.issue("address", "root", "127.0.0.1")
    shop.issue("other-domain", "root", extensions="subjectAltName = DNS:db.shop.test")
    shop.issue("also-address", "root", extensions="subjectAltName = IP:127.0.0.1")
    shop.issue("address-as-domain", "root", extensions="subjectAltName = DNS:127.0.0.1")
    shop.issue("for-clients", "root", extensions="extendedKeyUsage = clientAuth")

    # It has the root's name and another key.
    shutil.copy(folder / "unrelated.key", folder / "impostor.key")
    shop.issue("impostor", None, "root", AUTHORITY, key="impostor")
    shop.issue("by-impostor", "impostor")

    wait_until(lambda: time.time() > all_expired)
    return shop


# What the server sends, what the client trusts, and the host that it asks for.
# The first three are the recipes in PostgreSQL's manual.
RECIPES = [
    ("self-signed", "self-signed", "localhost"),
    ("by-root", "root", "localhost"),
    ("by-intermediate intermediate", "root", "localhost"),
]
ACCEPTED = [
    *RECIPES,
    ("self-signed-modern", "self-signed-modern", "localhost"),
    ("by-intermediate", "root intermediate", "localhost"),
    ("by-version-1-root", "version-1-root", "localhost"),
    ("by-constrained constrained", "root", "localhost"),
    ("address", "root", "127.0.0.1"),
    ("also-address", "root", "127.0.0.1"),
]
REFUSED = [
    *[(chain, "unrelated", host) for chain, _, host in RECIPES],
    *[(chain, trusted, "127.0.0.1") for chain, trusted, _ in RECIPES],
    ("expired", "root", "localhost"),
    ("expired-self-signed", "expired-self-signed", "localhost"),
    ("by-expired-root", "expired-root", "localhost"),
    ("by-expired-intermediate expired-intermediate", "root", "localhost"),
    ("by-intermediate", "root", "localhost"),
    ("by-impostor", "root", "localhost"),
    ("by-impostor impostor", "root", "localhost"),
    ("by-no-authority no-authority", "root", "localhost"),
    ("by-version-1-no-authority version-1-no-authority", "root", "localhost"),
    ("by-version-1-no-authority", "version-1-no-authority", "localhost"),
    ("by-pinned-server", "pinned-server", "localhost"),
    ("signing-only", "signing-only", "localhost"),
    ("for-clients", "root", "localhost"),
    ("other-domain", "root", "localhost"),
]
ONLY_CURL_ACCEPTS = [("by-intermediate intermediate", "intermediate", "localhost")]
ONLY_PSQL_ACCEPTS = [
    ("also-address", "root", "localhost"),
    ("address-as-domain", "root", "127.0.0.1"),
]
