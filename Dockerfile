# DuckDB needs cgo, so both stages have the same C and C++ libraries.
FROM golang:1.26-bookworm AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
# With .git, from which Go takes the version.
COPY . .
RUN CGO_ENABLED=1 go build -ldflags=-s -o /out/hicam ./cmd/hicam

FROM debian:bookworm-slim
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/hicam /usr/local/bin/
RUN install -d -o 65532 -g 65532 /var/lib/hicam
USER 65532:65532
# On this address the server starts only with tokens, or with --allow-anonymous.
ENV HICAM_LISTEN=0.0.0.0:8470
ENV HICAM_DATA_DIR=/var/lib/hicam
EXPOSE 8470
VOLUME /var/lib/hicam
ENTRYPOINT ["hicam"]
CMD ["serve"]
