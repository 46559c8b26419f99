"""Chai's own client, in a process of its own, since it needs an older pydantic than the tests do.

As a script, it points the client at CORRAL_URL and then runs the code on its standard input.
"""

import os
import subprocess
import sys
from urllib.parse import urlsplit

# 1.4.1 is the last release that holds the code. The rest of what it imports is in the environment.
PACKAGES = [
    "chai-guanaco==1.4.1",
    "pandas==2.3.3",
    "pydantic==1.10.27",
    "python-dateutil==2.9.0.post0",
    "pytz==2025.2",
]


def run(packages, server, home, code):
    """Runs `code` with the client as `chai`, and returns what it printed."""
    env = {"PYTHONPATH": str(packages), "CORRAL_URL": server.url, "GUANACO_DATA_DIR": str(home)}
    done = subprocess.run(
        [sys.executable, "-P", __file__], env=env, input=code, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def confine_to(url):
    """From now on, this process can look up and reach that one loopback address and no other."""
    allowed = ("127.0.0.1", urlsplit(url).port)

    def audit(event, arguments):
        if event in ("socket.connect", "socket.sendto"):
            address = arguments[1]
        elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
            address = arguments[:2]
        else:
            return
        if address != allowed:
            raise RuntimeError(f"The client tried to reach {address}.")

    sys.addaudithook(audit)


def main():
    url = os.environ["CORRAL_URL"]
    confine_to(url)
    import chai_guanaco as chai

    chai.utils.BASE_URL = chai.chat.BASE_URL = chai.feedback.BASE_URL = url
    modules = [module for name, module in sys.modules.items() if name.startswith("chai_guanaco")]
    constants = [value for module in modules for value in vars(module).values()]
    assert {one for one in constants if isinstance(one, str) and one.startswith("http")} == {url}
    exec(sys.stdin.read(), {"chai": chai})


if __name__ == "__main__":
    main()
