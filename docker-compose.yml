services:
  dragoman:
    build: .
    ports:
      - "127.0.0.1:8000:8000"
    volumes:
      - data:/data
      - ./checkpoints:/srv/checkpoints:ro
    stop_grace_period: 40s # past --drain-timeout
    restart: unless-stopped

volumes:
  data:
