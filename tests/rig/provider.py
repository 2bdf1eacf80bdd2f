"""oidc-provider-mock, which here also checks PKCE and can be told to misbehave."""

import json
import threading
from base64 import urlsafe_b64decode, urlsafe_b64encode
from contextlib import contextmanager
from hashlib import sha256

import httpx2
import oidc_provider_mock
import pytest
from flask import request
from joserfc import jwt
from joserfc.jwk import KeySet, RSAKey
from werkzeug.serving import make_server


class Provider:
    def __init__(self):
        self.app = oidc_provider_mock.app(require_client_registration=True, require_nonce=True)
        self.app.after_request(self._amend)
        self.own_key = RSAKey.generate_key(2048, {"kid": "one"})
        self._challenges = {}
        self.behave()

    def behave(self):
        self.sign = lambda claims: jwt.encode({"alg": "RS256", "kid": "one"}, claims, self.own_key)
        self.claims, self.userinfo, self.metadata = {}, {}, {}
        """Each is laid over what the provider would say. None takes a claim out."""

    def register(self, callback):
        """Gives Signoff's settings."""
        body = {"redirect_uris": [callback]}
        client = self.app.test_client().post("/oauth2/clients", json=body).json
        return {
            "oidc_issuer": self.url,
            "oidc_client_id": client["client_id"],
            "oidc_client_secret": client["client_secret"],
        }

    def authorize(self, url, sub, form=None, **claims):
        """Signs in there, and gives the address that the browser is sent back to."""
        self.app.test_client().put(f"/users/{sub}", json=claims)
        reply = httpx2.post(url, data=form or {"sub": sub}, trust_env=False, verify=False)
        return reply.headers["Location"]

    def _amend(self, response):
        match request.path, response.status_code:
            case "/oauth2/authorize", 302:
                assert request.args["code_challenge_method"] == "S256"
                code = httpx2.URL(response.location).params.get("code")
                self._challenges[code] = request.args["code_challenge"]
            case "/oauth2/token", 200:
                proof = urlsafe_b64encode(sha256(request.form["code_verifier"].encode()).digest())
                if proof.decode().rstrip("=") != self._challenges[request.form["code"]]:
                    return self.app.make_response(({"error": "invalid_grant"}, 400))
                said = json.loads(urlsafe_b64decode(response.json["id_token"].split(".")[1] + "=="))
                claims = {k: v for k, v in (said | self.claims).items() if v is not None}
                response.data = json.dumps(response.json | {"id_token": self.sign(claims)})
            case "/jwks", 200:
                response.data = json.dumps(KeySet([self.own_key]).as_dict(private=False))
            case "/userinfo", 200:
                response.data = json.dumps(response.json | self.userinfo)
            case "/.well-known/openid-configuration", 200:
                response.data = json.dumps(response.json | self.metadata)
        return response


@contextmanager
def running_provider():
    provider = Provider()
    server = make_server("127.0.0.1", 0, provider.app, threaded=True)
    provider.url = f"http://127.0.0.1:{server.server_port}"
    threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AUTHLIB_INSECURE_TRANSPORT", "1")
        try:
            yield provider
        finally:
            server.shutdown()
