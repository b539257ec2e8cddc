FROM python:3.15-slim

ENV PYTHONUNBUFFERED=1 NOVUM_DATA_DIR=/data XDG_CACHE_HOME=/cache

COPY . /src
# inflate64 and CleverCSV are built from source, so a compiler is needed while they install.
RUN apt-get update && apt-get install -y --no-install-recommends gcc libc6-dev \
    && python -m pip install --no-cache-dir --constraint /src/constraints.txt /src \
    && apt-get purge -y --auto-remove gcc libc6-dev && rm -rf /var/lib/apt/lists/*
RUN useradd --create-home --uid 10001 novum && install -d -o novum -m 700 /data /cache

USER novum
VOLUME ["/data", "/cache"]
EXPOSE 8000
CMD ["novum", "serve", "--host", "0.0.0.0"]
