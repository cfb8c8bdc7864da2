# Builds for amd64 and arm64. Use a builder of the target's architecture: under emulation the EC2 SDK takes hours.
FROM rust:1.95-bookworm AS build
WORKDIR /src

# The dependencies alone, built against empty crates, so that this layer outlives changes to the source.
COPY Cargo.toml Cargo.lock ./
COPY crates/aws/Cargo.toml crates/aws/
COPY crates/aws-types/Cargo.toml crates/aws-types/
COPY crates/core/Cargo.toml crates/core/
COPY crates/sandbox/Cargo.toml crates/sandbox/
RUN for crate in . crates/*; do mkdir -p $crate/src && touch $crate/src/lib.rs; done \
 && echo 'fn main() {}' | tee src/main.rs > crates/sandbox/src/main.rs \
 && cargo build --release --locked --package aws-load-balancer-controller

COPY . .
# COPY keeps modification times, by which cargo would take the empty crates for current.
RUN touch src/lib.rs src/main.rs crates/*/src/lib.rs \
 && cargo build --release --locked --package aws-load-balancer-controller

# glibc, libgcc and the CA certificates, and no shell.
FROM gcr.io/distroless/cc-debian12
COPY --from=build /src/target/release/aws-load-balancer-controller /controller
# Numeric, so that the kubelet can verify runAsNonRoot.
USER 65532:65532
ENTRYPOINT ["/controller"]
