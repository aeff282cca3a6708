# One image for the four services. From the repository's root:
#   docker build -f deploy/Dockerfile -t pibus .

FROM node:24-bookworm-slim AS node
RUN npm install --prefix /opt/pi --ignore-scripts --no-audit --no-fund @earendil-works/pi-coding-agent@1.11.0

FROM python:3.11-slim-bookworm AS base
COPY --from=node /usr/local/bin/node /usr/local/bin/
COPY --from=node /usr/local/lib/node_modules/npm /usr/local/lib/node_modules/npm
RUN ln -s ../lib/node_modules/npm/bin/npm-cli.js /usr/local/bin/npm \
    && ln -s ../lib/node_modules/npm/bin/npx-cli.js /usr/local/bin/npx

FROM base AS build
WORKDIR /source
COPY requirements.txt .
RUN python -m venv /opt/pibus \
    && /opt/pibus/bin/pip install --no-cache-dir --require-hashes -r requirements.txt
COPY . .
RUN /opt/pibus/bin/pip install --no-cache-dir --no-deps --no-build-isolation .

FROM base
# A Kubernetes volume's top folder belongs to root, and git refuses it unless it is named as safe.
RUN apt-get update \
    && apt-get install -y --no-install-recommends curl fd-find git openssh-client ripgrep tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 1000 --create-home --shell /bin/bash pibus \
    && install -d -o pibus -g pibus /projects \
    && git config --system --add safe.directory /projects \
    && ln -s /opt/pi/node_modules/.bin/pi /opt/pibus/bin/pibus /usr/local/bin/
COPY --from=node /opt/pi /opt/pi
COPY --from=build /opt/pibus /opt/pibus
ENV HOME=/home/pibus
ENV HOST=0.0.0.0
ENV PIBUS_CWD=/projects
ENV PIBUS_HEALTH_PORT=9100
ENV PIBUS_NO_INSTALL=1
USER 1000:1000
WORKDIR /projects
EXPOSE 3000 9100
# tini collects the processes that an agent's tools leave behind.
ENTRYPOINT ["tini", "--", "pibus"]
CMD ["--help"]
