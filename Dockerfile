FROM python:3.11.13-slim-bookworm AS build
WORKDIR /source
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY wardstream wardstream
RUN python -m venv /opt/wardstream && /opt/wardstream/bin/pip install --no-cache-dir -c constraints.txt .

FROM python:3.11.13-slim-bookworm
RUN useradd --system --uid 10001 --create-home --home-dir /var/lib/wardstream wardstream \
    && install -d -o wardstream -m 700 /var/lib/wardstream/keys /var/lib/wardstream/checkpoints /var/cache/wardstream
COPY --from=build /opt/wardstream /opt/wardstream
ENV PATH=/opt/wardstream/bin:$PATH WARDSTREAM_HOME=/var/lib/wardstream PYTHONUNBUFFERED=1
ENV KF_RULE_CACHE_DIR=/var/cache/wardstream
USER wardstream
# Or each new container would compile the secret scanner's rules again.
RUN python -c "from wardstream.policy.secrets.catalogue import load_catalogue; load_catalogue()"
EXPOSE 8019
HEALTHCHECK --interval=15s --timeout=15s --start-period=60s CMD ["wardstream", "health"]
ENTRYPOINT ["wardstream"]
CMD ["serve", "--host", "0.0.0.0"]
