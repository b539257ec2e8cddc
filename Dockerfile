FROM python:3.15-slim

ENV PYTHONUNBUFFERED=1 NOVUM_DATA_DIR=/data XDG_CACHE_HOME=/cache

COPY . /src
RUN python -m pip install --no-cache-dir --constraint /src/constraints.txt /src
RUN useradd --create-home --uid 10001 novum && install -d -o novum -m 700 /data /cache

USER novum
VOLUME ["/data", "/cache"]
EXPOSE 8000
CMD ["novum", "serve", "--host", "0.0.0.0"]
