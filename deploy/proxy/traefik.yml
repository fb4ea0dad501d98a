# A coordinator behind Traefik: traefik --configFile /etc/evoherd/traefik.yml
entryPoints:
  evoherd:
    address: ":443"
    transport:
      respondingTimeouts:
        # A worker's whole stream is one request, and the default ends it after 60 s.
        readTimeout: 0
providers:
  file:
    filename: /etc/evoherd/traefik-routes.yml
