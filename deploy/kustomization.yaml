# kubectl apply -k deploy
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources:
  - kubernetes/replicas.yaml
  - kubernetes/router.yaml

labels:
  - pairs:
      app.kubernetes.io/name: blueteam
    includeSelectors: true

images:
  - name: blueteam-env
    newName: registry.example.com/blueteam-env  # where you pushed the Dockerfile's image
    newTag: 0.1.0

configMapGenerator:
  - name: blueteam
    literals:
      - BLUETEAM_GRACE_SECONDS=300
      - BLUETEAM_HELPERS=2
      - BLUETEAM_MAX_CACHE_MB=2048
      - BLUETEAM_MAX_MEMORY_MB=1400
      - BLUETEAM_MAX_SESSIONS=2000
  - name: blueteam-router
    files:
      - nginx/nginx.conf
      - nginx/replicas.servers.template
