FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -ldflags '-s -w' -o /out/hookforge ./cmd/hookforge && mkdir /out/data

# This base holds CA certificates and a user, and no shell.
FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /out/hookforge /hookforge
COPY --from=build --chown=nonroot:nonroot /out/data /data
WORKDIR /data
VOLUME /data
ENV HOOKFORGE_LISTEN=0.0.0.0:8080
EXPOSE 8080
ENTRYPOINT ["/hookforge"]
CMD ["serve"]
