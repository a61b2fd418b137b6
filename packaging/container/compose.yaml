# docker compose -f packaging/container/compose.yaml up --build
name: tailwise

services:
  tailwise:
    build:
      context: ../..
      dockerfile: packaging/container/Dockerfile
    environment:
      TAILWISE_EXPORT_ENDPOINT: http://phoenix:6006/v1/traces
      TAILWISE_NATS_URL: nats://nats:4222 # one engine also works without it
    depends_on: [nats, phoenix]
    ports:
      - 127.0.0.1:8080:8080 # the review page and the JSON API
      - 127.0.0.1:4317:4317 # OTLP/gRPC
      - 127.0.0.1:4318:4318 # OTLP/HTTP
    volumes:
      - store:/var/lib/tailwise
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    stop_grace_period: 40s # above server.shutdown_timeout
    restart: unless-stopped

  nats:
    image: nats:2.10
    command: [--jetstream, --store_dir, /data]
    volumes:
      - nats:/data
    restart: unless-stopped

  phoenix:
    image: arizephoenix/phoenix:${PHOENIX_VERSION:-latest}
    environment:
      PHOENIX_WORKING_DIR: /mnt/data
    ports:
      - 127.0.0.1:6006:6006
    volumes:
      - phoenix:/mnt/data
    restart: unless-stopped

volumes:
  store:
  nats:
  phoenix:
