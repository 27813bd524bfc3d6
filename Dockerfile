ARG BASE=python:3.11-slim

FROM ${BASE} AS build
RUN python3 -m venv /opt/dragoman
COPY deploy/install-torch.sh /src/
RUN PIP_NO_CACHE_DIR=1 sh /src/install-torch.sh /opt/dragoman/bin/python
COPY pyproject.toml README.md LICENSE /src/
COPY checkpoints /src/checkpoints
COPY model /src/model
COPY service /src/service
RUN /opt/dragoman/bin/python -m pip install --quiet --no-cache-dir /src

FROM ${BASE}
RUN useradd --uid 10001 --no-create-home dragoman && install --directory --owner dragoman /data
COPY --from=build /opt/dragoman /opt/dragoman
# Downloaded models and compiled kernels both go under XDG_CACHE_HOME.
ENV PATH=/opt/dragoman/bin:$PATH XDG_CACHE_HOME=/data DRAGOMAN_HOST=0.0.0.0
USER 10001
WORKDIR /srv
VOLUME /data
EXPOSE 8000
HEALTHCHECK CMD ["python", "-c", "import http.client as h, sys; c = h.HTTPConnection('127.0.0.1', 8000); c.request('GET', '/health'); sys.exit(c.getresponse().status != 200)"]
ENTRYPOINT ["dragoman"]
CMD ["serve"]
