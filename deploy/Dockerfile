# From the repository's root: docker build -f deploy/Dockerfile -t icefront .
FROM rust:1.95-slim-trixie AS build
WORKDIR /build
COPY Cargo.toml Cargo.lock README.md ./
COPY benches/core.rs benches/
COPY crates crates
COPY policy policy
COPY src src
COPY ui ui
RUN --mount=type=cache,target=/usr/local/cargo/registry \
    --mount=type=cache,target=/build/target \
    cargo build --profile dist --locked --bin icefront \
    && strip -o /icefront target/dist/icefront

# The same Debian release as above. It has glibc, libgcc and CA certificates, and no shell.
FROM gcr.io/distroless/cc-debian13:nonroot
COPY LICENSE /usr/share/doc/icefront/
COPY --from=build /icefront /usr/local/bin/icefront
# A number, so that Kubernetes can tell that it is not root.
USER 65532:65532
ENV ICEFRONT_CONFIG=/etc/icefront/icefront.toml
EXPOSE 8181
ENTRYPOINT ["/usr/local/bin/icefront"]
CMD ["serve"]
