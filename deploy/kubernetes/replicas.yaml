# The servers. They share nothing, and each plays its episodes on one core.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: blueteam
spec:
  strategy:
    rollingUpdate:
      maxUnavailable: 0
  selector:
    matchLabels:
      app.kubernetes.io/component: replica
  template:
    metadata:
      labels:
        app.kubernetes.io/component: replica
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false  # they would fill the environment with BLUETEAM_* variables
      terminationGracePeriodSeconds: 315  # the pause below, BLUETEAM_GRACE_SECONDS, and a margin
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/component: replica
      containers:
        - name: blueteam
          image: blueteam-env
          ports:
            - name: http
              containerPort: 8000
          envFrom:
            - configMapRef:
                name: blueteam
            - secretRef:  # BLUETEAM_TOKEN and BLUETEAM_SALT
                name: blueteam
                optional: true
          resources:
            requests:
              cpu: "1"
              memory: 2Gi
              ephemeral-storage: 4Gi
            limits:
              memory: 3Gi  # change BLUETEAM_MAX_MEMORY_MB or BLUETEAM_HELPERS with it
          startupProbe:
            httpGet: {path: /health, port: http}
            periodSeconds: 2
            failureThreshold: 60
          readinessProbe:
            httpGet: {path: /health, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          livenessProbe:  # a restart loses every episode, so it is slow to give up
            httpGet: {path: /health, port: http}
            periodSeconds: 20
            timeoutSeconds: 10
            failureThreshold: 6
          lifecycle:
            preStop:  # until the routers have seen the pod leave DNS
              exec:
                command: [sleep, "5"]
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            - {name: cache, mountPath: /var/cache/blueteam}
      volumes:
        - {name: tmp, emptyDir: {}}
        - {name: cache, emptyDir: {sizeLimit: 3Gi}}  # BLUETEAM_MAX_CACHE_MB, and builds under way
---
# Headless, so that the routers see each ready pod's address.
apiVersion: v1
kind: Service
metadata:
  name: blueteam-replicas
spec:
  clusterIP: None
  selector:
    app.kubernetes.io/component: replica
  ports:
    - {name: http, port: 8000, targetPort: http}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: blueteam
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: blueteam
  minReplicas: 2
  maxReplicas: 32
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: 60}
  behavior:
    scaleDown:
      stabilizationWindowSeconds: 600  # a trainer is quiet while it updates its weights
      policies:
        - {type: Pods, value: 1, periodSeconds: 120}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: blueteam
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/component: replica
