# The server, Mosquitto and PostgreSQL. docs/server.md lists the files and variables that this needs.
name: transom

services:
  server:
    build:
      context: ../..
      dockerfile: server/compose/Dockerfile
    command:
      - serve
      - --listen=0.0.0.0:8080
      - --db=postgresql://transom@postgres/transom
      - --mqtt=mqtts://${BROKER_HOST:?set it in .env}:8883
      - --username=collector
      - --password-file=/run/secrets/collector_password
      - --ca-file=/etc/transom/ca.crt
      - --client-id=transom-server
    environment:
      PGPASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
      # The host's reverse proxy connects through the network's gateway.
      FORWARDED_ALLOW_IPS: 172.30.83.1
    secrets: [collector_password]
    volumes:
      - ./mosquitto/ca.crt:/etc/transom/ca.crt:ro
    ports: ["127.0.0.1:8080:8080"]
    depends_on:
      postgres: {condition: service_healthy}
      mosquitto: {condition: service_started}
    cap_drop: [ALL]
    stop_grace_period: 60s
    restart: unless-stopped

  mosquitto:
    image: eclipse-mosquitto:2
    volumes:
      - ./mosquitto.conf:/mosquitto/config/mosquitto.conf:ro
      - ./mosquitto:/etc/mosquitto:ro
      - mosquitto-data:/mosquitto/data
    networks:
      default:
        # The name in the broker's certificate.
        aliases: ["${BROKER_HOST}"]
    ports: ["8883:8883"]
    restart: unless-stopped

  postgres:
    image: postgres:15
    environment:
      POSTGRES_USER: transom
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes:
      - postgres-data:/var/lib/postgresql/data
    healthcheck:
      # During initialisation, PostgreSQL listens only on its Unix socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=transom]
      interval: 5s
      retries: 20
    shm_size: 256m
    restart: unless-stopped

networks:
  default:
    ipam:
      config: [{subnet: 172.30.83.0/24, gateway: 172.30.83.1}]

secrets:
  collector_password: {environment: COLLECTOR_PASSWORD}

volumes:
  mosquitto-data:
  postgres-data:
