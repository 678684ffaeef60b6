FROM python:3.11-slim AS build
RUN pip install --no-cache-dir uv
WORKDIR /source
COPY . .
ENV UV_PROJECT_ENVIRONMENT=/opt/callwright
RUN uv sync --locked --no-dev --no-editable --compile-bytecode

FROM python:3.11-slim
# The embedded model needs libgomp.
RUN apt-get update && apt-get install --yes --no-install-recommends libgomp1 \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home --home-dir /data callwright
COPY --from=build /opt/callwright /opt/callwright
ENV PATH=/opt/callwright/bin:$PATH
ENV CALLWRIGHT_HOST=0.0.0.0 CALLWRIGHT_PORT=8484 CALLWRIGHT_STORE=/data/store.db
USER 10001
WORKDIR /data
VOLUME /data
EXPOSE 8484
# The embedded model is downloaded before the port opens.
HEALTHCHECK --start-period=15m CMD ["python", "-c", "import os, urllib.request as r; r.build_opener(r.ProxyHandler({})).open(f'http://127.0.0.1:{os.environ[\"CALLWRIGHT_PORT\"]}/health')"]
ENTRYPOINT ["callwright"]
CMD ["serve"]
