# From the repository's root: docker build -f packaging/container/Dockerfile -t tailwise .
# It links Debian's shared libraries, because libnats comes in no other form.
FROM debian:12-slim AS build
WORKDIR /src
COPY packaging/install-packages packaging/
RUN packaging/install-packages
COPY . .
RUN packaging/build build -DTAILWISE_NATS=ON && cmake --install build --strip --prefix /image

FROM debian:12-slim
RUN apt-get update && apt-get install --yes --no-install-recommends ca-certificates \
        libcjson1 libcurl4 libdeflate0 libevent-core-2.1-7 libevent-pthreads-2.1-7 libhogweed6 \
        liblmdb0 libmicrohttpd12 libmodpbase64-0 libnats3.4 libnettle8 libnghttp2-14 libpcre2-8-0 \
        libprotobuf-c1 libunistring2 libxxhash0 libyaml-0-2 libzstd1 \
    && rm -rf /var/lib/apt/lists/* \
    && install -d -m 700 -o 65532 -g 65532 /var/lib/tailwise
COPY --from=build /image /usr/local
USER 65532:65532
ENV TAILWISE_STORE_DIR=/var/lib/tailwise \
    TAILWISE_SERVER_ADDR=:8080 \
    TAILWISE_OTLP_HTTP_ADDR=:4318 \
    TAILWISE_OTLP_GRPC_ADDR=:4317
VOLUME /var/lib/tailwise
EXPOSE 8080 4317 4318
ENTRYPOINT ["tailwise"]
