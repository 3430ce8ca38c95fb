# Two images: `--target site` is small, and `--target worker` adds torch and transformers.
ARG BASE=python:3.12-slim
FROM $BASE AS build
ENV PIP_NO_CACHE_DIR=1 PATH=/opt/imagejury/bin:$PATH
WORKDIR /source
COPY requirements.txt .
RUN python -m venv /opt/imagejury \
    && sed '/^# Models/,$d' requirements.txt > /tmp/site.txt \
    && pip install -r /tmp/site.txt
COPY . .
RUN pip wheel --no-deps --wheel-dir /wheels .

FROM $BASE AS base
ENV PIP_NO_CACHE_DIR=1 PATH=/opt/imagejury/bin:$PATH PYTHONUNBUFFERED=1 \
    IMAGEJURY_HOME=/data IMAGEJURY_LOG=json HF_HOME=/data/weights
# Figures take Chinese, Japanese and Korean names from this font.
RUN apt-get update && apt-get install -y --no-install-recommends fonts-droid-fallback \
    && rm -rf /var/lib/apt/lists/*
RUN useradd --create-home --uid 10001 imagejury && install -d -o imagejury /data
COPY --from=build /opt/imagejury /opt/imagejury
WORKDIR /data
VOLUME /data
ENTRYPOINT ["imagejury"]

FROM base AS worker
COPY requirements.txt /tmp/
# PyTorch's index of CPU builds makes the image gigabytes smaller. Without it, torch comes with CUDA.
ARG TORCH_INDEX_URL=""
RUN if [ -n "$TORCH_INDEX_URL" ]; then pip install --index-url "$TORCH_INDEX_URL" "torch<3"; fi \
    && pip install -r /tmp/requirements.txt
RUN --mount=from=build,source=/wheels,target=/wheels pip install --no-deps --no-index /wheels/*.whl
USER 10001
HEALTHCHECK --interval=1m --timeout=30s --start-period=1m \
    CMD ["imagejury", "doctor", "--strict", "--only", "broker", "--only", "workers"]
CMD ["worker"]

FROM base AS site
RUN --mount=from=build,source=/wheels,target=/wheels pip install --no-deps --no-index /wheels/*.whl
USER 10001
EXPOSE 8000
HEALTHCHECK --interval=15s --timeout=10s --start-period=1m \
    CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/healthz')"]
CMD ["serve", "--no-worker", "--host", "0.0.0.0", "--port", "8000"]
