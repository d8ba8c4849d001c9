# docker build --target cpu -t gpu-discrim .
# docker build --target cuda -t gpu-discrim:cuda .
FROM python:3.12-slim AS base
ENV PIP_NO_CACHE_DIR=1
COPY pyproject.toml README.md /src/
COPY gpu_discrim /src/gpu_discrim
COPY kernels /src/kernels
RUN pip install "/src[dask]" && useradd --create-home --uid 1000 analyst
# Writable for whichever user the container is started as.
ENV NUMBA_CACHE_DIR=/tmp/cache/numba CUPY_CACHE_DIR=/tmp/cache/cupy
WORKDIR /data
ENTRYPOINT ["gpu-discrim"]
CMD ["--help"]

FROM base AS cuda
# cuda12 serves drivers before 580, and Volta cards.
ARG CUDA_EXTRA=cuda13
RUN pip install "/src[${CUDA_EXTRA}]"
ENV NVIDIA_VISIBLE_DEVICES=all NVIDIA_DRIVER_CAPABILITIES=compute,utility
USER 1000

# Last, so that a plain `docker build` makes the small image.
FROM base AS cpu
USER 1000
