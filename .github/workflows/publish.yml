# Publish the version in evaldrift/__init__.py: prebuilt images, and tags whose actions pull them.
# The tagged commit is on no branch, so main keeps `image: Dockerfile`.
name: Publish

on:
  workflow_dispatch:
    inputs:
      accept-regression:
        description: To accept a regression on the demo data as the new baseline, give the reason
        type: string

concurrency:
  group: publish

permissions: {}

jobs:
  gate:
    if: github.ref_name == github.event.repository.default_branch
    uses: ./.github/workflows/demo-release.yml
    with:
      accept-regression: ${{ inputs.accept-regression }}
    permissions:
      contents: read
      actions: read # to read the state

  version:
    needs: gate
    runs-on: ubuntu-latest
    timeout-minutes: 5
    permissions:
      contents: read
    outputs:
      version: ${{ steps.release.outputs.version }}
      image: ${{ steps.release.outputs.image }}
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false

      - name: Name the release
        id: release
        run: |
          version=$(python3 -c 'import evaldrift; print(evaldrift.__version__)')
          gh auth setup-git # A private repository lists no tags without it.
          existing=$(git ls-remote --tags origin "v$version")
          if [ -n "$existing" ]; then
            echo "::error::v$version is already released. Raise __version__."
            exit 1
          fi
          echo "version=$version" >> "$GITHUB_OUTPUT"
          echo "image=ghcr.io/${GITHUB_REPOSITORY,,}" >> "$GITHUB_OUTPUT"
        env:
          GH_TOKEN: ${{ github.token }}

  # Each image is built and tested on its own processor, since the build runs the models.
  image:
    needs: version
    strategy:
      matrix:
        include:
          - { arch: amd64, runner: ubuntu-24.04 }
          - { arch: arm64, runner: ubuntu-24.04-arm }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    permissions:
      contents: read
      packages: write # to push the image
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false

      - name: Build and test both images
        run: scripts/test-image.py -- --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY"

      - name: Push the images
        run: |
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<< "$GH_TOKEN"
          for kind in "" /full; do
            docker tag "localhost/evaldrift$kind" "$IMAGE$kind:$TAG"
            docker push "$IMAGE$kind:$TAG"
          done
        env:
          GH_TOKEN: ${{ github.token }}
          IMAGE: ${{ needs.version.outputs.image }}
          TAG: ${{ needs.version.outputs.version }}-${{ matrix.arch }}

  publish:
    needs: [version, image]
    runs-on: ubuntu-latest
    timeout-minutes: 15
    permissions:
      contents: write # to push the tags
      packages: write # to join the images
    env:
      IMAGE: ${{ needs.version.outputs.image }}
      VERSION: ${{ needs.version.outputs.version }}
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false

      - name: Join each image's two processors under one name
        run: |
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<< "$GH_TOKEN"
          for name in "$IMAGE" "$IMAGE/full"; do
            docker buildx imagetools create --tag "$name:$VERSION" --tag "$name:${VERSION%%.*}" \
              "$name:$VERSION-amd64" "$name:$VERSION-arm64"
          done
          docker logout ghcr.io
        env:
          GH_TOKEN: ${{ github.token }}

      - name: Make the actions pull them, if users can
        run: |
          for kind in "" /full; do
            if docker manifest inspect "$IMAGE$kind:$VERSION" > /dev/null; then
              sed -i "s|^  image: .*Dockerfile$|  image: docker://$IMAGE$kind:$VERSION|" ".$kind/action.yml"
              grep -q "image: docker://" ".$kind/action.yml"
            elif [ "$PRIVATE" = true ]; then
              echo "::warning::$IMAGE$kind is private, so this release builds it in every job."
            else
              echo "::error::Users cannot pull $IMAGE$kind. Make the package public, then run this again."
              exit 1
            fi
          done
        env:
          PRIVATE: ${{ github.event.repository.private }}

      - name: Tag the release
        run: |
          git switch --detach
          git -c user.name='github-actions[bot]' \
            -c user.email='github-actions[bot]@users.noreply.github.com' \
            commit --allow-empty --message "Release $VERSION" action.yml full/action.yml
          gh auth setup-git
          git push --atomic origin "HEAD:refs/tags/v$VERSION" "+HEAD:refs/tags/v${VERSION%%.*}"
          gh release create "v$VERSION" --verify-tag --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}
