global:
  scrape_interval: 15s

scrape_configs:
  - job_name: dragoman
    # Finds every running replica, of both the CPU and the GPU service.
    dns_sd_configs:
      - names: [dragoman]
        type: A
        port: 8000
