"""Every way to log in, and what a refusal says."""

import base64
import json
import os
import subprocess

import nkeys
import pytest
from peers import wait_for

USER = "authorization {user: u, password: sesame}"
TOKEN = "authorization {token: sesame}"


def make_key(kind):
    seed = nkeys.encode_seed(os.urandom(32), kind)
    return seed.decode(), nkeys.from_seed(bytearray(seed))


def make_jwt(subject, issuer, claims):
    def encode(data):
        return base64.urlsafe_b64encode(data).decode().rstrip("=")

    header = {"typ": "JWT", "alg": "ed25519-nkey"}
    body = {"iat": 1, "iss": issuer.public_key.decode(), "sub": subject.public_key.decode()}
    body["nats"] = claims | {"version": 2}
    text = ".".join(encode(json.dumps(part).encode()) for part in (header, body))
    return f"{text}.{encode(issuer.sign(text.encode()))}"


def test_password_and_token(site):
    for settings, auth in (USER, {"user": "u", "password_env": "S"}), (TOKEN, {"token_env": "S"}):
        site.engine(site.server(settings).url, queue={"auth": auth}, env={"S": "sesame"})


@pytest.mark.parametrize("password", ["sesame", "sesame-not"])
def test_a_password_in_the_url_is_never_logged(site, password):
    url = site.server(USER).url.replace("//", f"//u:{password}@")
    engine = site.engine(url, linked=password == "sesame")
    if password != "sesame":
        (refusal, *_) = wait_for("the refusal", lambda: engine.lines("reach NATS"))
        assert "authorization violation" in refusal["error"].lower()
    assert "sesame" not in engine.log.read_text()


def test_nkey_seed(site):
    seed, key = make_key(nkeys.PREFIX_BYTE_USER)
    (site.home / "user.nk").write_text(seed + "\n")
    server = site.server(f"authorization {{users: [{{nkey: {key.public_key.decode()}}}]}}")
    site.engine(server.url, queue={"auth": {"nkey_seed_file": str(site.home / "user.nk")}})


def test_credentials_file(site):
    _, operator = make_key(nkeys.PREFIX_BYTE_OPERATOR)
    (_, system), (_, account) = (make_key(nkeys.PREFIX_BYTE_ACCOUNT) for _ in range(2))
    seed, user = make_key(nkeys.PREFIX_BYTE_USER)
    free = dict.fromkeys(["subs", "data", "payload"], -1)
    limits = free | dict.fromkeys(["conn", "disk_storage", "streams", "consumer"], -1)
    accounts = {
        key.public_key.decode(): make_jwt(key, operator, {"type": "account", "limits": allowed})
        for key, allowed in ((system, free), (account, limits))
    }
    server = site.server(
        f'operator: "{make_jwt(operator, operator, {"type": "operator"})}"\n'
        f"system_account: {system.public_key.decode()}\n"
        f"resolver: MEMORY\nresolver_preload: {json.dumps(accounts)}"
    )
    parts = {"NATS USER JWT": make_jwt(user, account, free | {"type": "user"})}
    parts["USER NKEY SEED"] = seed
    text = "".join(f"-----BEGIN {k}-----\n{v}\n------END {k}------\n" for k, v in parts.items())
    (site.home / "user.creds").write_text(text)
    site.engine(server.url, queue={"auth": {"credentials_file": str(site.home / "user.creds")}})


def make_certificate(home, name, host):
    cert, key = str(home / f"{name}.pem"), str(home / f"{name}.key")
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes".split()
    command += ["-subj", f"/CN={name}", "-addext", f"subjectAltName={host}"]
    subprocess.run([*command, "-out", cert, "-keyout", key], check=True, capture_output=True)
    return cert, key


@pytest.mark.parametrize("fault", [None, "no certificate", "unknown server", "other name"])
def test_mutual_tls(site, fault):
    host = "DNS:other.invalid" if fault == "other name" else "DNS:localhost"
    cert, key = make_certificate(site.home, "server", host)
    own_cert, own_key = make_certificate(site.home, "engine", "DNS:engine.invalid")
    server = site.server(
        f'tls {{cert_file: "{cert}", key_file: "{key}", ca_file: "{own_cert}", verify: true}}'
    )
    tls = {"ca_file": own_cert if fault == "unknown server" else cert}
    if fault != "no certificate":
        tls |= {"cert_file": own_cert, "key_file": own_key}
    engine = site.engine(f"tls://localhost:{server.port}", queue={"tls": tls}, linked=not fault)
    if fault:
        (refusal, *_) = wait_for("the refusal", lambda: engine.lines("reach NATS"))
        assert ("hostname" if fault == "other name" else "certificate") in refusal["error"]
        assert not engine.is_linked()
