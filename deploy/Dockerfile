# Build from the repository's root: docker build --file deploy/Dockerfile --tag earful:0.1.0 .
FROM python:3.11-slim-bookworm AS wheel
WORKDIR /source
COPY pyproject.toml README.md requirements.txt ./
COPY shared shared
COPY services services
RUN pip wheel --no-cache-dir --no-deps --wheel-dir /wheels .

FROM python:3.11-slim-bookworm AS prepared
RUN python -m venv /opt/earful/venv
COPY --from=wheel /source/requirements.txt /wheels /wheels/
RUN /opt/earful/venv/bin/pip install --no-cache-dir --constraint /wheels/requirements.txt /wheels/*.whl
COPY deploy/launcher.sh /opt/earful/bin/earful
COPY deploy/launcher.sh /opt/earful/bin/python
COPY deploy/prepare.py /prepare.py
# The one step that reaches the model hub. `none` builds a less accurate global model without it.
ARG EARFUL_VECTORS=sentence-transformers/all-MiniLM-L6-v2
RUN HF_HOME=/opt/earful/hub EARFUL_CACHE=/opt/earful/preparing /opt/earful/bin/python /prepare.py /opt/earful/prepared \
    && chmod -R a+rX /opt/earful

FROM python:3.11-slim-bookworm
RUN useradd --uid 10001 --user-group --no-create-home --home-dir /tmp earful \
    && install --directory --owner earful --group earful /var/lib/earful
COPY --from=prepared /opt/earful /opt/earful
ARG EARFUL_VECTORS=sentence-transformers/all-MiniLM-L6-v2
ENV PATH=/opt/earful/bin:$PATH \
    HF_HOME=/opt/earful/hub \
    HF_HUB_OFFLINE=1 \
    PROMETHEUS_DISABLE_CREATED_SERIES=true \
    EARFUL_VECTORS=$EARFUL_VECTORS \
    EARFUL_STATE=/var/lib/earful \
    EARFUL_HTTP_HOST=0.0.0.0 \
    EARFUL_HTTP_PORT=8080 \
    EARFUL_METRICS_HOST=0.0.0.0 \
    EARFUL_METRICS_PORT=9400
USER 10001:10001
WORKDIR /tmp
EXPOSE 8080 9400
ENTRYPOINT ["earful"]
CMD ["--help"]
