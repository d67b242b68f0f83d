# Python 3.11 is the last on which DGL installs.
FROM python:3.11-slim

# torch's build for CPUs spares the image 5 GB of CUDA libraries. Build with TORCH_BACKEND=cu128, say, for a GPU.
ARG TORCH_BACKEND=cpu
COPY . /source
RUN pip install --no-cache-dir uv \
    && uv pip install --system --no-cache --compile-bytecode --torch-backend "$TORCH_BACKEND" /source \
    && rm -rf /source

RUN useradd --create-home cartgraph
USER cartgraph
ENV CARTGRAPH_HOME=/home/cartgraph/shop
WORKDIR /files
ENTRYPOINT ["cartgraph"]
CMD ["--help"]
