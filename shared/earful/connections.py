"""The one place where Kafka and Redis clients are made, from `EARFUL_KAFKA*` and `EARFUL_REDIS*`.

Nothing here connects: a Kafka client does on `start`, and a Redis client on its first command.
"""

import re
import ssl
from typing import TYPE_CHECKING, Any, Literal

from aiokafka import AIOKafkaClient
from aiokafka.admin import AIOKafkaAdminClient
from msgspec import Struct

from earful.errors import Misconfigured
from earful.settings import load

if TYPE_CHECKING:
    from redis import Redis
    from redis.asyncio import Redis as AsyncRedis

KAFKA_REQUEST_MS = 15_000
REDIS_TIMEOUT_SECONDS = 5

_BROKER = re.compile(r" ?([\w.-]+|\[[0-9a-fA-F:]+\])(:\d{1,5})?")


class KafkaSettings(Struct, frozen=True):
    kafka: str
    kafka_tls: bool = False
    kafka_ca: str | None = None
    kafka_certificate: str | None = None
    kafka_private_key: str | None = None
    kafka_username: str | None = None
    kafka_password: str | None = None
    kafka_mechanism: Literal["SCRAM-SHA-512", "SCRAM-SHA-256", "PLAIN"] = "SCRAM-SHA-512"


class RedisSettings(Struct, frozen=True):
    redis: str | None = None
    redis_password: str | None = None
    redis_ca: str | None = None


def kafka_client() -> AIOKafkaClient:
    return AIOKafkaClient(**_kafka_options())


def kafka_admin() -> AIOKafkaAdminClient:
    return AIOKafkaAdminClient(**_kafka_options())


def check_kafka_settings() -> str:
    """Raise Misconfigured now, and not in the middle of a retry. Gives the brokers' addresses."""
    return str(_kafka_options()["bootstrap_servers"])


def has_redis() -> bool:
    return load(RedisSettings).redis is not None


def redis_client(**options: Any) -> "Redis":
    from redis import Redis

    client: Redis = _redis(Redis, options)
    return client


def async_redis_client(**options: Any) -> "AsyncRedis":
    from redis.asyncio import Redis

    client: Redis = _redis(Redis, options)
    return client


def _kafka_options() -> dict[str, Any]:
    settings = load(KafkaSettings)
    if not all(map(_BROKER.fullmatch, settings.kafka.split(","))):
        raise Misconfigured("EARFUL_KAFKA must list brokers, as in kafka-1:9092,kafka-2:9092.")
    # Naming a certificate is asking for TLS: it must not be ignored for want of a second setting.
    tls = bool(settings.kafka_tls or settings.kafka_ca or settings.kafka_certificate)
    protocol = "SSL" if tls else "PLAINTEXT"
    if bool(settings.kafka_username) != bool(settings.kafka_password):
        raise Misconfigured("EARFUL_KAFKA_USERNAME and EARFUL_KAFKA_PASSWORD must be set together.")
    if settings.kafka_username and settings.kafka_mechanism == "PLAIN" and not tls:
        raise Misconfigured("EARFUL_KAFKA_MECHANISM=PLAIN sends the password as it is, so it needs EARFUL_KAFKA_TLS.")
    return {
        "bootstrap_servers": settings.kafka,
        "client_id": "earful",
        "request_timeout_ms": KAFKA_REQUEST_MS,
        "security_protocol": f"SASL_{protocol}" if settings.kafka_username else protocol,
        "ssl_context": _tls_context(settings) if tls else None,
        "sasl_mechanism": settings.kafka_mechanism,
        "sasl_plain_username": settings.kafka_username,
        "sasl_plain_password": settings.kafka_password,
    }


def _tls_context(settings: KafkaSettings) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=settings.kafka_ca)
        if settings.kafka_certificate:
            context.load_cert_chain(settings.kafka_certificate, settings.kafka_private_key)
    except OSError as error:
        raise Misconfigured(f"EARFUL_KAFKA_CA, _CERTIFICATE or _PRIVATE_KEY cannot be loaded: {error}") from None
    return context


def _redis(client_class: Any, options: dict[str, Any]) -> Any:
    settings = load(RedisSettings)
    if settings.redis is None:
        raise Misconfigured("EARFUL_REDIS is not set. `earful up` writes its settings to <state folder>/env.")
    defaults: dict[str, Any] = {
        "password": settings.redis_password,
        "socket_timeout": REDIS_TIMEOUT_SECONDS,
        "socket_connect_timeout": REDIS_TIMEOUT_SECONDS,
        "socket_keepalive": True,
    }
    if settings.redis.startswith("rediss://"):
        defaults |= {"ssl_ca_certs": settings.redis_ca, "ssl_check_hostname": True}
    elif settings.redis_ca:
        raise Misconfigured("EARFUL_REDIS_CA is set, so EARFUL_REDIS must start with rediss://.")
    try:
        return client_class.from_url(settings.redis, **(defaults | options))
    except ValueError:
        raise Misconfigured("EARFUL_REDIS must be a URL such as redis://host:6379/0 or rediss://host:6379/0.") from None
