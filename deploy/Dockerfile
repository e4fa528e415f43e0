# From the repository's root: docker build -f deploy/Dockerfile -t rifflebox .
FROM python:3.11-slim AS build

WORKDIR /source
COPY pyproject.toml README.md LICENSE ./
COPY examples examples
COPY rifflebox rifflebox
ARG EXTRAS=cluster,code,llm,mcp
RUN python -m venv /opt/rifflebox && /opt/rifflebox/bin/pip install --no-cache-dir ".[${EXTRAS}]"

# Both models go into the image: the default, and the one for other languages.
ENV RIFFLEBOX_CACHE=/opt/rifflebox/cache
RUN /opt/rifflebox/bin/rifflebox doctor \
    && /opt/rifflebox/bin/python -c "from rifflebox.text.embed import load_multilingual; load_multilingual()" \
    && chmod -R a+rX /opt/rifflebox

FROM python:3.11-slim

# `rifflebox code map` reads a checkout with git.
RUN apt-get update && apt-get install --yes --no-install-recommends git && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home rifflebox && install -d -o 10001 -m 700 /var/lib/rifflebox
COPY --from=build /opt/rifflebox /opt/rifflebox
ENV PATH=/opt/rifflebox/bin:$PATH \
    RIFFLEBOX_READ_ONLY_CACHE=/opt/rifflebox/cache \
    RIFFLEBOX_JOURNAL=/var/lib/rifflebox \
    RIFFLEBOX_LISTEN=0.0.0.0:9464

# A restore needs what is kept here, so mount a volume that outlives the container.
VOLUME /var/lib/rifflebox
# The default store, and the cache with any other model.
VOLUME /home/rifflebox
USER 10001
WORKDIR /home/rifflebox
EXPOSE 9464
HEALTHCHECK --interval=30s --timeout=10s --start-period=60s \
    CMD ["python", "-c", "from urllib.request import urlopen; urlopen('http://127.0.0.1:9464/healthz', timeout=5)"]
ENTRYPOINT ["rifflebox"]
CMD ["worker"]
