# One machine. docs/deployment.md has the steps.
name: feeddock

services:
  feeddock:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    image: feeddock
    # With a lasting name, a new container knows that the old one's leases are free.
    hostname: feeddock
    restart: unless-stopped
    stop_grace_period: 30s
    env_file:
      - path: secrets.env
        required: false
    volumes:
      - site:/site # feeddock.toml, feeds/ and data/
    ports:
      - "127.0.0.1:8470:8470" # the settings need [web] host = "0.0.0.0"
    logging:
      driver: local

volumes:
  site:
