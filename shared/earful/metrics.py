"""The catalogue of every metric that Earful serves."""

from prometheus_client import Counter, Gauge, Histogram

MAX_ORG_LABELS = 100
MAX_ROUTE_LABELS = 2000
OTHER = "_other"

_FAST_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60, 600)
_SLOW_SECONDS = (0.5, 1, 2.5, 5, 10, 30, 60, 120, 300, 600, 1800)

RECORDS = Counter("earful_records_total", "Kafka records processed and committed.", ["service"])
BATCH_SECONDS = Histogram("earful_batch_seconds", "Time from fetch to delivery.", ["service"], buckets=_FAST_SECONDS)
LAG = Gauge("earful_consumer_lag_records", "Records waiting in this replica's partitions.", ["service"])
RETRIES = Counter("earful_retries_total", "Attempts that an outage made fail.", ["service"])
DEAD_LETTERS = Counter("earful_dead_letters_total", "Records that can never work.", ["service"])
TOPICS_CREATED = Counter("earful_topics_created_total", "Topics created on demand.")

ACCEPTED = Counter("earful_accepted_comments_total", "Comments that the adapter gave to Kafka.", ["channel"])
REFUSED = Counter("earful_refused_inputs_total", "Requests, rows and mails that were refused.", ["channel", "reason"])
HTTP_SECONDS = Histogram(
    "earful_http_request_seconds", "Time to answer a request.", ["service", "handler", "code"], buckets=_FAST_SECONDS
)

ROUTED = Counter("earful_routed_comments_total", "Comments routed.", ["org", "route"])
PIPELINE_SECONDS = Histogram(
    "earful_pipeline_seconds", "Time from the comments topic to a decision, for each batch's oldest comment.",
    buckets=_FAST_SECONDS,
)  # fmt: skip
WITHOUT_MODEL = Counter("earful_comments_without_model_total", "Comments sent to review for want of their bundle.")
WORD_DRIFT = Gauge("earful_word_drift_ratio", "Share of words new to the model, less the share at training.", ["org"])
SCORE_DRIFT = Gauge("earful_score_drift_ratio", "Total variation of complaint scores from training's.", ["org"])

ACTIVE_MODEL = Gauge("earful_active_model_version", "The version in use.", ["org"])
SWAPS = Counter("earful_model_swaps_total", "Attempts to load a new bundle.", ["outcome"])
MODEL_BYTES = Gauge("earful_models_memory_bytes", "Memory held by loaded models.")
REGISTRY_UP = Gauge("earful_registry_up", "Whether Redis answered the last poll.", ["service"])

ARCHIVED = Counter("earful_archived_comments_total", "Routed comments stored.")
ID_CONFLICTS = Counter("earful_id_conflicts_total", "Comments that reused a known id with different text.")
REROUTED = Counter("earful_rerouted_comments_total", "Comments that feedback moved.")
FEEDBACK = Counter("earful_feedback_total", "Feedback records stored.")
CHECKED = Counter(
    "earful_checked_decisions_total", "Live decisions that feedback confirmed or corrected.", ["org", "head", "outcome"]
)
TRAININGS = Counter("earful_trainings_total", "Training jobs, by how they ended.", ["outcome"])
TRAINING_SECONDS = Histogram("earful_training_seconds", "Time that a training job took.", buckets=_SLOW_SECONDS)

RECOMMENDATIONS = Counter("earful_recommendations_total", "Cases given articles, or none.", ["outcome"])
ARTICLES = Gauge("earful_indexed_articles", "Articles in this replica's indexes.")

_orgs: set[str] = set()
_routes: set[tuple[str, str]] = set()


def org_label(org: str) -> str:
    """Labels stay bounded: organisations past the first hundred that a process meets share one."""
    if len(_orgs) < MAX_ORG_LABELS:
        _orgs.add(org)
    return org if org in _orgs else OTHER


def route_label(org: str, route: str) -> str:
    key = (org_label(org), route)
    if len(_routes) < MAX_ROUTE_LABELS:
        _routes.add(key)
    return route if key in _routes else OTHER
