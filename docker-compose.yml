# Neo4j, with cartgraph beside it. docs/operating.md has the commands.
# There is no default password: set NEO4J_PASSWORD (8 characters or more, no slash) in the environment or in .env.

services:
  neo4j:
    image: neo4j:5.26.30-community
    restart: unless-stopped
    stop_grace_period: 1m
    environment:
      NEO4J_AUTH: neo4j/${NEO4J_PASSWORD:?choose a password of 8 characters or more}
      NEO4J_dbms_usage__report_enabled: "false"
      NEO4J_client_allow__telemetry: "false"
      NEO4J_server_memory_heap_max__size: ${NEO4J_HEAP:-2g}
      NEO4J_server_memory_pagecache_size: ${NEO4J_PAGE_CACHE:-2g}
    ports:
      - 127.0.0.1:7474:7474
      - 127.0.0.1:7687:7687
    volumes:
      - graph:/data
    healthcheck:
      # The password goes to cypher-shell in its environment, and so stays out of the process list.
      test: ["CMD-SHELL", 'NEO4J_USERNAME=neo4j NEO4J_PASSWORD="$${NEO4J_AUTH#*/}" cypher-shell "RETURN 1"']
      interval: 20s
      timeout: 15s
      retries: 5
      start_period: 1m

  cartgraph:
    build: .
    # `up` runs this once. Run any other command with: docker compose run --rm cartgraph COMMAND
    command: [status]
    depends_on:
      neo4j:
        condition: service_healthy
    environment:
      NEO4J_URI: bolt://neo4j:7687
      NEO4J_USERNAME: neo4j
      NEO4J_PASSWORD: ${NEO4J_PASSWORD:?choose a password of 8 characters or more}
    volumes:
      - home:/home/cartgraph
      - ${SHOP_FILES:-.}:/files:ro

volumes:
  graph:
  home:
