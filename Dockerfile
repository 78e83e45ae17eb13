# The runner needs root and its own working directory, so there is no USER and no WORKDIR.
ARG BASE=python:3.11-slim-bookworm
FROM ${BASE}

LABEL org.opencontainers.image.title="evaldrift" \
      org.opencontainers.image.licenses="MIT"

# PyPI's torch brings gigabytes of CUDA, so the CPU build goes in first: from pip's own
# find-links if they offer it, else from PyTorch's index. C++ headers and tests are dropped.
# hadolint ignore=SC2015
RUN python3 -m venv /opt/venv \
    && install="/opt/venv/bin/pip install --no-cache-dir --no-compile --no-deps torch==2.13.0+cpu" \
    && { $install --no-index || $install --index-url https://download.pytorch.org/whl/cpu; } \
    && rm -rf /opt/venv/lib/*/site-packages/torch/include /opt/venv/lib/*/site-packages/torch/test \
    && find /opt/venv/lib/*/site-packages/torch/bin -type f ! -name torch_shm_manager -delete

# Dependencies have their own layer, which a change of code leaves cached.
COPY pyproject.toml /opt/evaldrift/
RUN /opt/venv/bin/python -c 'import tomllib; \
print(*tomllib.load(open("/opt/evaldrift/pyproject.toml", "rb"))["project"]["dependencies"], sep="\n")' \
        > /opt/evaldrift/requirements.txt \
    && /opt/venv/bin/pip install --no-cache-dir --no-compile -r /opt/evaldrift/requirements.txt \
    && for package in scipy sklearn sympy networkx pyarrow; do \
        find /opt/venv/lib/*/site-packages/"$package" -type d -name tests -prune -exec rm -r {} +; \
    done

# The runner replaces HOME, so the models live at a fixed path and not in the hub's cache.
ENV EVALDRIFT_MODELS=/opt/models
COPY . /opt/evaldrift/
RUN /opt/venv/bin/pip install --no-cache-dir --no-deps /opt/evaldrift \
    && ln -s /opt/venv/bin/evaldrift /usr/local/bin/evaldrift \
    && /opt/venv/bin/python -I /opt/evaldrift/scripts/bake-models.py \
    && rm -rf /opt/evaldrift/build /root/.cache

# No shell, which would drop INPUT_ names with hyphens. -I keeps the job's PYTHONPATH out.
ENTRYPOINT ["/opt/venv/bin/python", "-I", "-u", "/opt/evaldrift/entrypoint.py"]
