global:
  scrape_interval: 15s

scrape_configs:
  - job_name: dragoman
    # Every running replica, of either service.
    dns_sd_configs:
      - names: [dragoman]
        type: A
        port: 8000
