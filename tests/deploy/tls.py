"""A self-signed certificate for loopback, and Dask's settings that require it."""


def certificate(network):
    """Return the certificate's file and its key's."""
    cert, key = network.folder / "cert.pem", network.folder / "key.pem"
    if not cert.exists():
        network.output(
            *("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=test"),
            *("-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", cert),
        )
    return cert, key


def dask_tls(cert, key):
    """Each of the two is a file or its text."""
    settings = {"REQUIRE_ENCRYPTION": "True", "DEFAULT_SCHEME": "tls", "TLS__CA_FILE": cert}
    for role in ("SCHEDULER", "WORKER", "CLIENT"):
        settings |= {f"TLS__{role}__CERT": cert, f"TLS__{role}__KEY": key}
    return {f"DASK_DISTRIBUTED__COMM__{name}": str(value) for name, value in settings.items()}
