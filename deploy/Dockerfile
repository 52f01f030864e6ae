# From the repository's root:
#   docker build -f deploy/Dockerfile -t pss .
#   docker build -f deploy/Dockerfile -t pss:cuda --build-arg TORCH=cu130 .
# Only the second has torch. Its CUDA wheels bring their own libraries, so both have the same base.
FROM python:3.11-slim-bookworm AS build
ARG TORCH=""
RUN pip install --no-cache-dir uv && uv venv /opt/pss
COPY . /source
RUN uv pip install --no-cache --compile-bytecode --python /opt/pss \
    ${TORCH:+--torch-backend "$TORCH"} "/source${TORCH:+[gpu]}"

FROM python:3.11-slim-bookworm
ARG LANGUAGES="tesseract-ocr-eng"
RUN apt-get update \
    && apt-get install -y --no-install-recommends tesseract-ocr $LANGUAGES \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 1000 --create-home pss \
    && install -d -o pss /data
COPY --from=build /opt/pss /opt/pss
ENV PATH=/opt/pss/bin:$PATH PSS_DATA=/data NVIDIA_DRIVER_CAPABILITIES=compute,utility
USER 1000
WORKDIR /data
ENTRYPOINT ["pss"]
