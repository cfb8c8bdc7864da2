name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    env:
      CARGO_TARGET_DIR: /home/runner/target
      # As in the Dockerfile. A newer clippy has new warnings, which would fail a release.
      RUSTUP_TOOLCHAIN: "1.95"
    steps:
      - uses: actions/checkout@v4
      - uses: actions/cache@v4
        with:
          path: |
            ~/.cache/aws-lbc
            ~/.cargo/registry
            ~/target
          key: ${{ runner.os }}-${{ hashFiles('Cargo.lock') }}
          restore-keys: ${{ runner.os }}-
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile default
      - run: .ci/add-swap
      - run: .ci/run

  image:
    if: github.ref_type == 'tag'
    needs: check
    strategy:
      matrix:
        include:
          - {arch: amd64, runner: ubuntu-24.04}
          - {arch: arm64, runner: ubuntu-24.04-arm}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 90
    permissions:
      contents: read
      packages: write
    env:
      ARCH: ${{ matrix.arch }}
      GH_TOKEN: ${{ github.token }}
    steps:
      - uses: actions/checkout@v4
      - name: Refuse a tag that is not the chart's appVersion
        run: 'grep -Fx "appVersion: $GITHUB_REF_NAME" charts/aws-load-balancer-controller/Chart.yaml'
      - run: .ci/add-swap
      - name: Build, try and push the image, and take the binary from it
        run: |
          image="ghcr.io/${GITHUB_REPOSITORY,,}:$GITHUB_REF_NAME-$ARCH"
          docker build --tag "$image" .
          docker run --name built --read-only "$image" --version
          docker cp built:/controller aws-load-balancer-controller
          ln -s aws-load-balancer-controller kubectl-lbc
          tar czf "aws-load-balancer-controller-linux-$ARCH.tar.gz" aws-load-balancer-controller kubectl-lbc LICENSE
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<< "$GH_TOKEN"
          docker push "$image"
      - uses: actions/upload-artifact@v4
        with:
          name: binary-${{ matrix.arch }}
          path: "*.tar.gz"

  release:
    needs: image
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      packages: write
    env:
      GH_TOKEN: ${{ github.token }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - name: Publish one image name for both architectures
        run: |
          image="ghcr.io/${GITHUB_REPOSITORY,,}:$GITHUB_REF_NAME"
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<< "$GH_TOKEN"
          docker buildx imagetools create --tag "$image" "$image-amd64" "$image-arm64"
      - name: Publish the chart, pointing at that image
        run: |
          chart=charts/aws-load-balancer-controller
          sed -i -e '/No image is published yet/d' -e "s|^  repository: .*|  repository: ghcr.io/${GITHUB_REPOSITORY,,}|" $chart/values.yaml
          helm package $chart --destination dist
          helm registry login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<< "$GH_TOKEN"
          helm push dist/*.tgz "oci://ghcr.io/${GITHUB_REPOSITORY_OWNER,,}/charts"
      - name: Publish the binaries
        run: |
          (cd dist && sha256sum -- *gz > SHA256SUMS)
          gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes dist/* iam_policy.json
