# Untested: this image has never been built.
FROM rust:1.95-bookworm AS build
WORKDIR /weekboard
COPY . .
RUN cargo build --release --locked --features kafka

FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates libssl3 \
    && rm -rf /var/lib/apt/lists/*
COPY --from=build /weekboard/target/release/weekboard /usr/local/bin/
USER 65534:65534
ENV WEEKBOARD_LISTEN=0.0.0.0:8080 WEEKBOARD_LOG_FORMAT=json
EXPOSE 8080
ENTRYPOINT ["weekboard"]
CMD ["serve"]
