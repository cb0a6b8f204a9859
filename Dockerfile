FROM python:3.12-slim

# A Space runs its container as user 1000.
RUN useradd --create-home --uid 1000 analyst && install -d -o analyst /var/cache/blueteam

COPY . /src
RUN python -m pip install --no-cache-dir --constraint /src/constraints.txt /src

USER 1000
WORKDIR /home/analyst
ENV PORT=8000 PYTHONUNBUFFERED=1 BLUETEAM_CACHE_DIR=/var/cache/blueteam
EXPOSE 8000

HEALTHCHECK --interval=15s --timeout=5s --start-period=60s \
    CMD ["python", "-c", "import os, urllib.request as u; u.urlopen('http://127.0.0.1:' + os.environ['PORT'] + '/health')"]

CMD ["blueteam", "serve", "--host", "0.0.0.0"]
