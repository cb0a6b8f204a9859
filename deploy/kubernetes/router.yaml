# nginx in front of the replicas: a Service alone cannot follow the header X-Session-Id.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: blueteam-router
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/component: router
  template:
    metadata:
      labels:
        app.kubernetes.io/component: router
    spec:
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 315  # nginx waits for open sockets
      securityContext:
        runAsNonRoot: true
        runAsUser: 101
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: nginx
          image: nginxinc/nginx-unprivileged:1.30-alpine
          ports:
            - name: http
              containerPort: 8080
          env:
            - name: NAMESPACE
              valueFrom:
                fieldRef: {fieldPath: metadata.namespace}
            - name: REPLICAS
              value: blueteam-replicas.$(NAMESPACE).svc.cluster.local:8000
            - name: NGINX_ENTRYPOINT_LOCAL_RESOLVERS
              value: "1"
          resources:
            requests:
              cpu: 250m
              memory: 256Mi
            limits:
              memory: 1Gi
          readinessProbe:
            tcpSocket: {port: http}
            periodSeconds: 5
          livenessProbe:
            tcpSocket: {port: http}
            periodSeconds: 20
          lifecycle:
            preStop:  # until the Service has stopped sending connections
              exec:
                command: [sleep, "5"]
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: config
              mountPath: /etc/nginx/nginx.conf
              subPath: nginx.conf
            - name: config
              mountPath: /etc/nginx/templates/replicas.servers.template
              subPath: replicas.servers.template
            - {name: rendered, mountPath: /etc/nginx/conf.d}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: config
          configMap: {name: blueteam-router}
        - {name: rendered, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
---
# What clients connect to: http://blueteam:8000
apiVersion: v1
kind: Service
metadata:
  name: blueteam
spec:
  selector:
    app.kubernetes.io/component: router
  ports:
    - {name: http, port: 8000, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: blueteam-router
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/component: router
