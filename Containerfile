# The image of an instance; see docs/instances.md.
#
#   podman build -t localhost/steward:latest -f Containerfile .
#
# It sets no USER, since an instance runs as whoever starts it.
FROM docker.io/library/golang:1.26.8 AS build
ENV CGO_ENABLED=0 GOTOOLCHAIN=auto
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN go build -trimpath -ldflags='-s -w' -o /steward ./cmd/steward

FROM docker.io/library/debian:13-slim
RUN apt-get update \
 && apt-get install --yes --no-install-recommends ca-certificates curl gh git gnupg jq libnotify-bin openssh-client tzdata \
 && rm -rf /var/lib/apt/lists/*
COPY --from=build /steward /usr/local/bin/steward
CMD ["steward", "--help"]
