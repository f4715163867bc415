import ssl
from datetime import UTC, datetime

from cryptography import x509
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ed25519

from axiom_nb.platform.certificates import ssl_context


def test_the_system_s_authorities_are_trusted_beside_those_of_httpx(monkeypatch, tmp_path):
    key, name = ed25519.Ed25519PrivateKey.generate(), x509.Name.from_rfc4514_string("CN=Only in certifi")
    period = datetime(2020, 1, 1, tzinfo=UTC), datetime(2040, 1, 1, tzinfo=UTC)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, *period)
    authority = builder.add_extension(x509.BasicConstraints(True, None), True).sign(key, None)
    (bundle := tmp_path / "certifi.pem").write_bytes(authority.public_bytes(serialization.Encoding.PEM))
    monkeypatch.setattr("certifi.where", lambda: str(bundle))
    for variable in ("SSL_CERT_FILE", "SSL_CERT_DIR"):
        monkeypatch.delenv(variable, raising=False)

    system = set(ssl.create_default_context().get_ca_certs(binary_form=True))
    trusted = set(ssl_context.__wrapped__().get_ca_certs(binary_form=True))
    assert system and trusted == system | {authority.public_bytes(serialization.Encoding.DER)}
