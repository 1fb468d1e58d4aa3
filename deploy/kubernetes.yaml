# Replicas of the Containerfile's image, which read their models from the claim "models".

apiVersion: apps/v1
kind: Deployment
metadata:
  name: graphopt
spec:
  selector:
    matchLabels: {app: graphopt}
  strategy:
    rollingUpdate: {maxUnavailable: 0}
  template:
    metadata:
      labels: {app: graphopt}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "8501"}
    spec:
      terminationGracePeriodSeconds: 40  # Over the drain's delay and its limit of 25 s.
      containers:
        - name: graphopt
          image: graphopt:1.0.0
          args:
            - --model_name=model
            - --model_base_path=/models/model
            - --enable_batching
            - --drain-delay=10
            - --threads=4  # As many as it may use: it does not see the limit below.
          ports:
            - {name: grpc, containerPort: 8500}
            - {name: http, containerPort: 8501}
          resources:
            requests: {cpu: "4", memory: 4Gi}
            limits: {cpu: "4", memory: 4Gi}  # A swap holds two versions at once.
          # The ports open when the models are loaded.
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 300
          livenessProbe:
            httpGet: {path: /healthz, port: http}
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            runAsNonRoot: true
          volumeMounts:
            - {name: models, mountPath: /models, readOnly: true}
            - {name: code-cache, mountPath: /home/graphopt/.cache}
      volumes:
        - {name: models, persistentVolumeClaim: {claimName: models, readOnly: true}}
        - {name: code-cache, emptyDir: {sizeLimit: 128Mi}}
---
apiVersion: v1
kind: Service
metadata:
  name: graphopt
spec:
  selector: {app: graphopt}
  ports:
    - {name: grpc, port: 8500, appProtocol: kubernetes.io/h2c}
    - {name: http, port: 8501}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: graphopt
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: graphopt}
  minReplicas: 2
  maxReplicas: 20
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: 70}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: graphopt
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: graphopt}
