import json
import urllib.error
import urllib.request

import pytest

from earful.tokens import Tokens


class Client:
    def __init__(self, served, token):
        self.served, self.token = served, token

    def request(self, method, path, body=None, token=None, **headers):
        """The status and the answer. A body that is not bytes goes as JSON."""
        if not isinstance(body, bytes | None):
            body, headers = json.dumps(body).encode(), {"Content_Type": "application/json"} | headers
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        headers["Authorization"] = f"Bearer {self.token if token is None else token}"
        request = urllib.request.Request(self.served.url + path, body, headers, method=method)
        try:
            response = urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=120)
        except urllib.error.HTTPError as error:
            response = error
        with response:
            self.headers, content = response.headers, response.read()
        return response.status, json.loads(content) if "json" in self.headers["Content-Type"] else content.decode()

    def post(self, path, body, **options):
        return self.request("POST", path, body, **options)


@pytest.fixture
def adapter(serve):
    """`adapter(EARFUL_X=...)` starts one, and gives a client that holds the organisation acme's token."""
    return lambda **settings: Client(serve("adapter", **settings), Tokens.from_settings().issue("acme"))
