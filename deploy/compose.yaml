# docker compose -f deploy/compose.yaml up --build [--scale blueteam=8]
name: blueteam

services:
  blueteam:
    build: ..
    image: blueteam-env
    deploy:
      replicas: 2
    environment:
      BLUETEAM_TOKEN: ${BLUETEAM_TOKEN:-}
      BLUETEAM_SALT: ${BLUETEAM_SALT:-}
      BLUETEAM_SEALED: ${BLUETEAM_SEALED:-}
      BLUETEAM_ORIGINS: ${BLUETEAM_ORIGINS:-}
      BLUETEAM_MAX_MEMORY_MB: ${BLUETEAM_MAX_MEMORY_MB:-}
      BLUETEAM_GRACE_SECONDS: "50"
    volumes:
      - cache:/var/cache/blueteam  # shared, so a hunt is built once for all replicas
    stop_grace_period: 60s
    restart: unless-stopped

  router:
    image: nginxinc/nginx-unprivileged:1.30-alpine
    depends_on:
      blueteam:
        condition: service_healthy
    environment:
      NGINX_ENTRYPOINT_LOCAL_RESOLVERS: "1"
      REPLICAS: blueteam:8000
    ports:
      - 127.0.0.1:8000:8080
    volumes:
      - ./nginx/nginx.conf:/etc/nginx/nginx.conf:ro
      - ./nginx/replicas.servers.template:/etc/nginx/templates/replicas.servers.template:ro
    stop_grace_period: 60s
    restart: unless-stopped

volumes:
  cache:
