# On one machine: `serve run deploy/ray.yaml`. On a cluster: `serve deploy deploy/ray.yaml`.
http_options:
  host: 127.0.0.1 # set a key before opening this to others
  port: 8000

applications:
  - name: dragoman
    import_path: dragoman.cluster:app
    args:
      cores: 2
      min_replicas: 1
      max_replicas: 8
