# From the repository's root: docker build --file deploy/Dockerfile --tag quietfix .
FROM python:3.13-slim-trixie AS build
WORKDIR /source
COPY requirements requirements
RUN pip install --no-cache-dir --no-deps --require-hashes --requirement requirements/build.txt \
    && python -m venv /opt/quietfix \
    && /opt/quietfix/bin/pip install --no-cache-dir --no-deps --require-hashes --requirement requirements/run.txt
COPY . .
RUN pip wheel --no-cache-dir --no-deps --no-build-isolation --wheel-dir dist . \
    && /opt/quietfix/bin/pip install --no-cache-dir --no-deps dist/quietfix-*.whl

FROM python:3.13-slim-trixie
# Debian withdraws a package's old version with each security update, so a pin would break the build.
# The fonts let the PDF report print names in any script.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install --yes --no-install-recommends git openssh-client fonts-dejavu-core fonts-droid-fallback \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home --home-dir /data quietfix
COPY --from=build /opt/quietfix /opt/quietfix
ENV PATH=/opt/quietfix/bin:$PATH PYTHONUNBUFFERED=1 PYTHONSAFEPATH=1 QUIETFIX_ENV=production QUIETFIX_HOME=/data
USER 10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
CMD ["gunicorn", "--config", "python:tracker.operations.gunicorn", "--bind", "0.0.0.0:8000"]
