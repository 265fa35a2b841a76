# An image with Weir in it. No test builds it. From the repository's root:
#   tools/dev package && docker build -f examples/operations/Dockerfile -t weir build/package
FROM mambaorg/micromamba:2
COPY . /tmp/package
RUN micromamba install --yes --name base --channel /tmp/package --channel conda-forge weir \
    && micromamba clean --all --yes
ENTRYPOINT ["/opt/conda/bin/weir"]
