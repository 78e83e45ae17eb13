# The runner needs root and its own working directory, so there is no USER and no WORKDIR.
ARG BASE=python:3.11-slim-bookworm
FROM ${BASE} AS shared

LABEL org.opencontainers.image.title="evaldrift" \
      org.opencontainers.image.licenses="MIT"

# Dependencies have their own layer, which a change of code leaves cached. Dropped from it: tests,
# C, C++ and Cython interfaces, pip's bytecode, and Arrow's network server and cloud clients.
COPY requirements/light.txt /opt/evaldrift/requirements/
RUN python3 -m venv /opt/venv \
    && /opt/venv/bin/pip install --no-cache-dir --no-compile --no-deps --require-hashes \
        -r /opt/evaldrift/requirements/light.txt \
    && packages=$(echo /opt/venv/lib/*/site-packages) \
    && for package in numpy pyarrow scipy sklearn; do \
        find "$packages/$package" -type d \( -name tests -o -name include \) -prune -exec rm -r {} +; \
    done \
    && find "$packages" \( -name '*.pyc' -o -name '*.pyx' -o -name '*.px[di]' -o -name '*.a' \) -delete \
    && for part in flight s3 gcs azure; do rm -f "$packages"/pyarrow/*"$part"*.so*; done \
    && rm -rf "$packages"/pyarrow/src "$packages"/onnxruntime/transformers \
        "$packages"/onnxruntime/capi/libonnxruntime.so*

# The runner replaces HOME, so the models live at a fixed path and not in the hub's cache.
ENV EVALDRIFT_MODELS=/opt/models
# No shell, which would drop INPUT_ names with hyphens. -I keeps the job's PYTHONPATH out.
ENTRYPOINT ["/opt/venv/bin/python", "-I", "-u", "/opt/evaldrift/entrypoint.py"]

FROM shared AS full

# PyPI's torch brings gigabytes of CUDA, so this is the CPU build: from pip's own find-links if
# they offer it, else from PyTorch's index.
COPY requirements/full.txt /opt/evaldrift/requirements/
# hadolint ignore=SC2015
RUN install="/opt/venv/bin/pip install --no-cache-dir --no-compile --no-deps" \
    && { $install torch==2.13.0+cpu --no-index \
        || $install torch==2.13.0+cpu --index-url https://download.pytorch.org/whl/cpu; } \
    && $install --require-hashes -r /opt/evaldrift/requirements/full.txt \
    && rm -rf /opt/venv/lib/*/site-packages/torch/include /opt/venv/lib/*/site-packages/torch/test \
    && find /opt/venv/lib/*/site-packages/torch/bin -type f ! -name torch_shm_manager -delete

COPY . /opt/evaldrift/
RUN /opt/venv/bin/pip wheel --no-cache-dir --no-deps --no-build-isolation -w /opt/wheel /opt/evaldrift \
    && /opt/venv/bin/pip install --no-cache-dir --no-deps /opt/wheel/*.whl \
    && /opt/venv/bin/pip check \
    && ln -s /opt/venv/bin/evaldrift /usr/local/bin/evaldrift \
    && /opt/venv/bin/python -I /opt/evaldrift/scripts/bake-models.py sentence_transformers \
    && rm -rf /opt/evaldrift/build /root/.cache

# The light image, which the action runs. It takes the converted models, and has no torch.
FROM shared
COPY --from=full /opt/models /opt/models
COPY --from=full /opt/wheel /opt/wheel
COPY entrypoint.py scripts/bake-models.py /opt/evaldrift/
RUN /opt/venv/bin/python -B -m pip install --no-cache-dir --no-deps /opt/wheel/*.whl \
    && ln -s /opt/venv/bin/evaldrift /usr/local/bin/evaldrift \
    && /opt/venv/bin/python -I /opt/evaldrift/bake-models.py
