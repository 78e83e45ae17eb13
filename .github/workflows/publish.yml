# Publish the version in evaldrift/__init__.py: a prebuilt image, and tags whose action.yml pulls it.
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

  publish:
    needs: gate
    runs-on: ubuntu-latest
    timeout-minutes: 45
    permissions:
      contents: write # to push the tags
      packages: write # to push the image
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false

      - name: Name the release
        id: release
        run: |
          version=$(python3 -c 'import evaldrift; print(evaldrift.__version__)')
          existing=$(git ls-remote --tags origin "v$version")
          if [ -n "$existing" ]; then
            echo "::error::v$version is already released. Raise __version__."
            exit 1
          fi
          echo "version=$version" >> "$GITHUB_OUTPUT"
          echo "image=ghcr.io/${GITHUB_REPOSITORY,,}" >> "$GITHUB_OUTPUT"

      - name: Build and test the image
        run: scripts/test-image.py -- --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY"

      - name: Push the image
        run: |
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<< "$GH_TOKEN"
          for tag in "$VERSION" "${VERSION%%.*}"; do
            docker tag localhost/evaldrift "$IMAGE:$tag"
            docker push "$IMAGE:$tag"
          done
          docker logout ghcr.io
          if ! docker manifest inspect "$IMAGE:$VERSION" > /dev/null; then
            echo "::error::Users cannot pull $IMAGE. Make the package public, then run this again."
            exit 1
          fi
        env:
          GH_TOKEN: ${{ github.token }}
          IMAGE: ${{ steps.release.outputs.image }}
          VERSION: ${{ steps.release.outputs.version }}

      - name: Tag an action.yml that pulls it
        run: |
          sed -i "s|^  image: Dockerfile$|  image: docker://$IMAGE:$VERSION|" action.yml
          grep -q "image: docker://" action.yml
          git switch --detach
          git -c user.name='github-actions[bot]' \
            -c user.email='github-actions[bot]@users.noreply.github.com' \
            commit --message "Release $VERSION" action.yml
          gh auth setup-git
          git push --atomic origin "HEAD:refs/tags/v$VERSION" "+HEAD:refs/tags/v${VERSION%%.*}"
          gh release create "v$VERSION" --verify-tag --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}
          IMAGE: ${{ steps.release.outputs.image }}
          VERSION: ${{ steps.release.outputs.version }}
