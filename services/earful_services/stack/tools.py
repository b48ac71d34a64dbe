"""The programs that the local stack runs: from PATH where they are installed, or else fetched into the user's cache."""

import asyncio
import fcntl
import hashlib
import os
import re
import shutil
import ssl
import subprocess
import warnings
from collections.abc import Callable
from contextlib import ExitStack
from functools import cache
from importlib.resources import files
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives.serialization import NoEncryption, pkcs12
from rich.text import Text

from earful.errors import Unavailable
from earful.settings import cache_folder
from earful_services.stack.terminal import terminal

MIN_JAVA_VERSION = 17

_COPY_JARS = "org.apache.maven.plugins:maven-dependency-plugin:copy-dependencies"


@cache
def java() -> Path:
    installed = shutil.which("java")
    if installed:
        said = subprocess.run([installed, "-version"], capture_output=True, text=True).stderr
        version = re.search(r'version "(\d+)', said)
        if version and int(version[1]) >= MIN_JAVA_VERSION:
            return Path(installed)
    return _from_conda("openjdk", "21.*") / "lib" / "jvm" / "bin" / "java"


def program(name: str, package: str, version: str = "*") -> Path:
    """A program from PATH, or else from its conda-forge package."""
    return Path(shutil.which(name) or _from_conda(package, version) / "bin" / name)


def redis_server() -> Path:
    return program("redis-server", "redis-server")


def kafka_jars() -> Path:
    """The folder of Apache Kafka's jars, as the pom beside this module pins them."""
    pom = (files(__package__) / "pom.xml").read_bytes()

    def resolve(folder: Path) -> None:
        (folder / "pom.xml").write_bytes(pom)
        _run_maven(folder)

    return _fetched(f"kafka-{hashlib.sha256(pom).hexdigest()[:12]}", resolve) / "jars"


def _run_maven(folder: Path) -> None:
    command = [str(program("mvn", "maven", "3.*")), "--batch-mode", _COPY_JARS]
    command += ["-DincludeScope=runtime", "-DoutputDirectory=jars", f"-Dmaven.repo.local={cache_folder('maven')}"]
    environment = {name: value for name, value in os.environ.items() if name != "JAVA_HOME"}
    environment["PATH"] = f"{java().parent}{os.pathsep}{os.environ.get('PATH', os.defpath)}"
    authorities = ssl.get_default_verify_paths().cafile
    if authorities and java().is_relative_to(cache_folder("tools")):
        # A fetched Java knows nothing of this system's authorities, such as that of a company's mirror or proxy.
        _write_trust_store(Path(authorities), folder / "authorities.p12")
        environment["MAVEN_OPTS"] = f"-Djavax.net.ssl.trustStore=authorities.p12 {os.environ.get('MAVEN_OPTS', '')}"
    errors = []
    terminal.print("Fetching Apache Kafka with Maven. This happens once.")
    with (
        terminal.status("Asking Maven") as status,
        subprocess.Popen(
            command, cwd=folder, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        ) as maven,
        ExitStack() as cleanup,
    ):
        cleanup.callback(maven.kill)
        for line in maven.stdout or ():
            if download := re.search(r"Downloaded from .*/(\S+ \(.*\))", line):
                status.update(Text(download[1]))
                if " MB at " in line and not terminal.is_terminal:
                    terminal.print(Text(f"  {download[1]}"))
            elif not line.startswith("[INFO]"):
                errors.append(line)
        maven.wait()
    if maven.returncode:
        raise Unavailable(f"Maven could not fetch Kafka:\n{''.join(errors[:4])}")


def _write_trust_store(pem: Path, store: Path) -> None:
    with warnings.catch_warnings(action="ignore"):  # some old authorities break today's rules for serial numbers
        certificates = enumerate(x509.load_pem_x509_certificates(pem.read_bytes()))
        entries = [pkcs12.PKCS12Certificate(certificate, b"%d" % number) for number, certificate in certificates]
        store.write_bytes(pkcs12.serialize_java_truststore(entries, NoEncryption()))


def _from_conda(package: str, version: str) -> Path:
    import rattler

    async def install(prefix: Path) -> None:
        downloads = cache_folder("conda")
        records = await rattler.solve(
            ["conda-forge"],
            [f"{package} {version}"],
            gateway=rattler.Gateway(cache_dir=downloads / "index"),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(records, prefix, cache_dir=downloads / "packages", show_progress=True)

    def fetch(prefix: Path) -> None:
        terminal.print(f"Fetching {package} from conda-forge, as it is not on PATH. This happens once.")
        try:
            asyncio.run(install(prefix))
        except Exception as error:  # rattler's errors have no common base class
            raise Unavailable(f"Could not fetch {package}. Install it, or check the network: {error}") from None

    return _fetched(package, fetch)


def _fetched(name: str, fetch: Callable[[Path], None]) -> Path:
    """Fetch into a folder of the cache once, however many processes ask, and again if a fetch was cut short."""
    folder = cache_folder("tools") / name
    finished = folder / ".finished"
    with (folder.parent / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not finished.exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            fetch(folder)
            finished.touch()
    return folder
