FROM python:3.11.13-slim-bookworm AS build
RUN pip install --no-cache-dir uv==0.13.15
WORKDIR /src
COPY pyproject.toml uv.lock README.md ./
COPY governance governance
COPY workers workers
COPY bot bot
RUN UV_PROJECT_ENVIRONMENT=/opt/countersign uv sync --frozen --no-dev --no-editable --extra postgres

FROM python:3.11.13-slim-bookworm
COPY --from=build /opt/countersign /opt/countersign
# Compose runs the image as the host's user, whose id is not known here.
RUN install -d -m 1777 /chroma /cache
ENV PATH=/opt/countersign/bin:$PATH PYTHONUNBUFFERED=1 PYTHONSAFEPATH=1
USER 1000:1000
CMD ["countersign", "up"]
