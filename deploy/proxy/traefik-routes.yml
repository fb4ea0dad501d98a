# traefik.yml names this file.
http:
  routers:
    evoherd:
      rule: PathPrefix(`/`)
      service: evoherd
      tls: {}
  services:
    evoherd:
      loadBalancer:
        servers:
          # gRPC needs HTTP/2 all the way, and h2c is HTTP/2 without TLS.
          - url: h2c://127.0.0.1:7433
tls:
  stores:
    default:
      defaultCertificate:
        certFile: /etc/evoherd/cert.pem
        keyFile: /etc/evoherd/key.pem
