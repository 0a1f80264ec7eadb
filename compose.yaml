# A small cluster for trying HiCam on one machine; see docs/operations/kubernetes.md.
# It has no tokens and no TLS, so publish its ports on loopback only.
name: hicam

x-settings: &settings
  HICAM_KAFKA: kafka:9092
  HICAM_ZOOKEEPER: zookeeper:2181
  HICAM_ALLOW_ANONYMOUS: "true"
  HICAM_MEMORY: 512MiB
  HICAM_QUERY_MEMORY: 1GiB

x-hicam: &hicam
  build: .
  environment: *settings
  depends_on: [kafka, zookeeper]
  restart: unless-stopped
  stop_grace_period: 40s # more than --shutdown-timeout
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  healthcheck: # the image has no curl
    test:
      - CMD
      - bash
      - -c
      - exec 3<>/dev/tcp/127.0.0.1/8470 && printf 'GET /readyz HTTP/1.0\r\nHost:localhost\r\n\r\n' >&3 && grep -q '^HTTP/1.. 200' <&3
    interval: 5s
    start_period: 2m

services:
  reducer-1:
    <<: *hicam
    command: [serve, --role=reducer, "--advertise=reducer-1:8470"]
    ports: ["127.0.0.1:8471:8470"]
    volumes: ["reducer-1:/var/lib/hicam"]

  reducer-2:
    <<: *hicam
    command: [serve, --role=reducer, "--advertise=reducer-2:8470"]
    ports: ["127.0.0.1:8472:8470"]
    volumes: ["reducer-2:/var/lib/hicam"]

  query:
    <<: *hicam
    command: [serve, --role=query]
    ports:
      - 127.0.0.1:8470:8470
      - 127.0.0.1:3000:3000 # Grafana
    volumes: ["query:/var/lib/hicam"]

  grafana:
    image: grafana/grafana:12.2.0
    # So that the provisioned data source finds HiCam at 127.0.0.1:8470.
    network_mode: service:query
    depends_on:
      query: {condition: service_started, restart: true}
    restart: unless-stopped
    volumes:
      - ./integrations/grafana/provisioning:/etc/grafana/provisioning:ro
      - ./integrations/grafana/dashboards:/var/lib/grafana/dashboards/hicam:ro
      - grafana:/var/lib/grafana

  kafka:
    image: apache/kafka:4.1.0
    restart: unless-stopped
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_LOG_DIRS: /var/lib/kafka/data
    volumes: ["kafka:/var/lib/kafka/data"]

  # It needs no volume of ours: reducers register again by themselves.
  zookeeper:
    image: zookeeper:3.9
    restart: unless-stopped
    environment:
      ZOO_ADMINSERVER_ENABLED: "false"

volumes:
  reducer-1:
  reducer-2:
  query:
  grafana:
  kafka:
