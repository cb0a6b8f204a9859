# kubectl apply -f deploy/kubernetes/monitor.yaml
# It needs the Prometheus Operator, so the kustomization leaves it out. Scrape annotations would not
# do: they cannot carry the token that /metrics asks for.
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: blueteam
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: blueteam
      app.kubernetes.io/component: replica
  podMetricsEndpoints:
    - port: http
      path: /metrics
      authorization:  # remove this if the servers have no token
        type: Bearer
        credentials: {name: blueteam, key: BLUETEAM_TOKEN}
