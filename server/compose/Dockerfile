FROM python:3.12-slim
RUN --mount=type=bind,target=/source,rw pip install --no-cache-dir '/source[server,postgres]'
RUN useradd --system --user-group transom
USER transom
ENTRYPOINT ["transom"]
